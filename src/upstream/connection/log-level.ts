import type { Message } from '../../protocol/message.ts';
import { LOG_LEVELS, META } from '../../protocol/methods.ts';

/** Logging, "Log Levels": a call gets the lines at or above its level, and without a level it gets none. */
export function wantsLog(request: Message, log: Message): boolean {
  const wanted = LOG_LEVELS.indexOf(request.meta?.get(META.logLevel)?.string ?? '');
  return wanted >= 0 && LOG_LEVELS.indexOf(log.params?.get('level')?.string ?? '') >= wanted;
}
