import type { ComponentChildren } from 'preact';
import { time } from '../format.ts';
import type { Resource } from '../use-api.ts';
import { Button } from './form.tsx';
import { Notice } from './status.tsx';

export function Loading({ what = 'Loading' }: { what?: string }) {
  return (
    <div class="card loading" role="status">
      {what}…
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="card empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

interface Props<T> {
  of: Resource<T>;
  /** What is said while it loads. */
  what?: string;
  children: (data: T) => ComponentChildren;
}

/** Shows a resource: that it is loading, why it failed, or its data. Data stays on show when a reload fails. */
export function Loaded<T>({ of: { data, error, loadedAt, reload }, what, children }: Props<T>) {
  return (
    <>
      {error && (
        <div role="alert" class="failure">
          <Notice tone="bad">
            <span>
              <strong>{error.message}</strong> {loadedAt && `This is as of ${time(loadedAt)}.`}
            </span>
            <Button onClick={reload}>Try again</Button>
          </Notice>
        </div>
      )}
      {data === undefined ? !error && <Loading what={what} /> : children(data)}
    </>
  );
}
