import { useLayoutEffect, useState } from 'preact/hooks';
import { queryString } from './api.ts';

/** Where the app is. It lives in the URL's fragment, as in `#/servers/wiki?tab=tools`, so a reload or Back keeps it. */
export interface Place {
  readonly path: readonly string[];
  readonly params: Readonly<Record<string, string | undefined>>;
}

function currentPlace(): Place {
  const [, path = '', query] = /^#?([^?]*)(.*)$/.exec(location.hash) ?? [];
  return { path: path.split('/').filter(Boolean).map(decode), params: Object.fromEntries(new URLSearchParams(query)) };
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** The link to a place, as in `href(['servers', name], { tab: 'tools' })`. */
export function href(path: readonly string[], params?: Place['params']): string {
  return `#/${path.map(encodeURIComponent).join('/')}${queryString(params)}`;
}

/** The link to this page with some parameters changed. `undefined` removes one. */
export function hrefWith(changes: Place['params']): string {
  const { path, params } = currentPlace();
  return href(path, { ...params, ...changes });
}

/** Follows a link from `href`. With `replace`, Back skips the place that is left. */
export function go(link: string, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', link);
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function usePlace(): Place {
  const [, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const update = () => setHash(location.hash);
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  return currentPlace();
}

/** Like `useState`, for a parameter of the URL. Changing it adds no step to the browser's history. */
export function useParam(name: string, fallback = ''): [string, (value: string) => void] {
  const set = (value: string) => go(hrefWith({ [name]: value === fallback ? undefined : value }), { replace: true });
  return [usePlace().params[name] ?? fallback, set];
}
