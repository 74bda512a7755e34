import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { whole } from '../format.ts';
import { Button } from './form.tsx';

interface Props<T> {
  items: readonly T[];
  size?: number;
  children: (shown: readonly T[]) => ComponentChildren;
}

/** Shows the start of a long list, and more of it on request, so that a page stays quick with thousands of items. */
export function Paged<T>({ items, size = 50, children }: Props<T>) {
  const [limit, setLimit] = useState(size);
  return (
    <>
      {children(items.slice(0, limit))}
      {items.length > limit && (
        <div class="more">
          <small>
            {whole(limit)} of {whole(items.length)}
          </small>
          <Button onClick={() => setLimit(limit + 2 * size)}>Show more</Button>
        </div>
      )}
    </>
  );
}
