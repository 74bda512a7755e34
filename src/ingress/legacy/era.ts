import type { IncomingMessage } from 'node:http';
import type { Message } from '../../protocol/message.ts';
import { META } from '../../protocol/methods.ts';
import { LEGACY_VERSIONS, MODERN_VERSION } from '../../protocol/versions.ts';

export const SESSION_HEADER = 'mcp-session-id';
export const VERSION_HEADER = 'mcp-protocol-version';

/** The first version with each thing that an older host would refuse. Versions are dates, so they compare as text. */
export const SINCE = {
  audio: '2025-03-26',
  resourceLinks: '2025-06-18',
  structuredContent: '2025-06-18',
  richChoices: '2025-11-25',
  emptyEvents: '2025-11-25',
  samplingBlocks: '2025-11-25',
} as const;

/** What a message says of itself comes first, so a modern one stays modern whatever headers came with it. */
export function isLegacy(
  { method, headers }: Pick<IncomingMessage, 'method' | 'headers'>,
  message: Message | undefined,
): boolean {
  if (message?.meta?.get(META.version)) return false;
  if (message?.method === 'initialize') return true;
  const version = headers[VERSION_HEADER];
  if (version === MODERN_VERSION) return false;
  if (headers[SESSION_HEADER] === undefined) return !!message?.isRequest && LEGACY_VERSIONS.includes(String(version));
  return method === 'POST' || method === 'GET' || method === 'DELETE';
}
