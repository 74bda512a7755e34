import type { Part } from '../../json/pieces.ts';

const OPEN = Buffer.from('event: message\ndata: ');
const CLOSE = Buffer.from('\n\n');

export const HEARTBEAT = Buffer.from(':\n\n');

/** The parts of an event that carries a message. */
export function sseEvent(message: readonly Buffer[], id?: string): Part[] {
  return [id === undefined ? OPEN : `id: ${id}\n${OPEN}`, ...message.map(oneLine), CLOSE];
}

/** In JSON a raw CR or LF is only spacing. In SSE and on stdio it would start a second message. */
export function oneLine(json: Buffer): Buffer {
  if (!json.includes(0x0a) && !json.includes(0x0d)) return json;
  const line = Buffer.from(json);
  for (let i = 0; i < line.length; i++) if (line[i] === 0x0a || line[i] === 0x0d) line[i] = 0x20;
  return line;
}
