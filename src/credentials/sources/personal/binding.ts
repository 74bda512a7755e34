import { basename } from 'node:path';
import { digest } from '../../../runtime/digest.ts';
import { serviceUrls } from '../../../upstream/openapi/service-urls.ts';
import type { UpstreamContext } from '../../../upstream/upstream.ts';
import { canonicalUrl } from '../../source.ts';

/** `@1.2.3`, `==1.2` or `@latest` after a package's name. */
const VERSION = /(?<=.)(@|[=~><]=)[^/]*$/;

/**
 * Names the server that people entered their values for. When it gets another address or program they are asked again,
 * so that an edit cannot send their keys somewhere else. A new version or flag keeps them.
 */
export function bindingOf({ name, entry }: UpstreamContext): string {
  const { command = '', args } = entry;
  const program = [command, args.find((arg) => !arg.startsWith('-')) ?? ''].map((word) =>
    word.startsWith('/') ? basename(word) : word.replace(VERSION, ''),
  );
  const places = serviceUrls(entry).map(canonicalUrl).toSorted();
  return digest(JSON.stringify(['personal', name, places, program]), 16);
}
