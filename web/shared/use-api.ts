import { useEffect, useRef, useState } from 'preact/hooks';
import { type ApiError, api } from './api.ts';
import type { Input, Reply, Route } from './routes.ts';

/** How often a page that stays current asks again. */
export const POLL_MS = 5000;

/** A reply that is being loaded. After a failed reload it has both the earlier `data` and the `error`. */
export interface Resource<T> {
  readonly data?: T;
  readonly error?: ApiError;
  readonly loadedAt?: number;
  /** Loads it again, and keeps showing `data` meanwhile. It never rejects. */
  reload(): Promise<void>;
}

interface Options<T> {
  /** The time between loads, which pause while the tab is hidden. Without it, it is loaded once. */
  readonly pollMs?: number | ((data: T | undefined) => number | undefined);
  /** While true, nothing is loaded. */
  readonly skip?: boolean;
}

/** Loads a route when the component appears, and afresh whenever `input` changes. */
export function useApi<R extends Route>(
  route: R,
  input: Input<R> = {},
  { pollMs, skip }: Options<Reply<R>> = {},
): Resource<Reply<R>> {
  const key = JSON.stringify([route, input, skip]);
  const [state, setState] = useState<Omit<Resource<Reply<R>>, 'reload'> & { key?: string }>({});
  const reload = useRef(async () => {});

  useEffect(() => {
    if (skip) return;
    let timer: ReturnType<typeof setTimeout>;
    let request: AbortController;
    let latest: typeof state = { key };

    async function load() {
      // Only the newest request counts, so that a slow reply cannot paint over a later one.
      request?.abort();
      clearTimeout(timer);
      request = new AbortController();
      const { signal } = request;
      const outcome = await api(route, { ...input, signal }).then(
        (data) => ({ data, loadedAt: Date.now(), error: undefined }),
        (error: ApiError) => ({ error }),
      );
      if (signal.aborted) return;
      latest = { ...latest, ...outcome };
      setState(latest);
      const wait = typeof pollMs === 'function' ? pollMs(latest.data) : pollMs;
      if (wait) timer = setTimeout(loadIfVisible, wait);
    }
    const loadIfVisible = () => document.hidden || load();

    if (pollMs) document.addEventListener('visibilitychange', loadIfVisible);
    reload.current = load;
    load();
    return () => {
      request.abort();
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', loadIfVisible);
      reload.current = async () => {};
    };
  }, [key]);

  return { ...(state.key === key && state), reload: () => reload.current() };
}
