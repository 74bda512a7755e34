import { type DestinationStream, type Logger, pino } from 'pino';
import { summarise } from './error-summary.ts';

export type Log = Logger;

export function openLog(level: string, output: DestinationStream): Log {
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ level, base: null, timestamp: timestamps(), formatters, serializers: { err: summarise } }, output);
}

/** Formatting a date costs as much as the rest of a line, so it is done once a millisecond. */
export function timestamps(): (now?: number) => string {
  let at = 0;
  let text = '';
  return (now = Date.now()) => {
    if (now !== at) [at, text] = [now, `,"time":"${new Date(now).toISOString()}"`];
    return text;
  };
}
