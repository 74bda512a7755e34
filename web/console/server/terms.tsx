import type { ComponentChildren } from 'preact';
import { Paged } from '../../shared/components/paged.tsx';

interface Props<T> {
  items: readonly T[];
  /** Gives an item's term and its description. */
  children: (item: T) => [ComponentChildren, ComponentChildren];
}

/** A list of names, each with a description. */
export function Terms<T>({ items, children }: Props<T>) {
  return (
    <Paged items={items}>
      {(shown) => (
        <dl class="card terms">
          {shown.map(children).map(([term, description], position) => (
            <div key={position}>
              <dt>{term}</dt>
              <dd>{description}</dd>
            </div>
          ))}
        </dl>
      )}
    </Paged>
  );
}
