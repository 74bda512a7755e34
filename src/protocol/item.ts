import type { Json } from '../json/json.ts';

/** One entry of a server's list, in the server's own names. */
export interface Item {
  readonly kind: 'tool' | 'prompt' | 'resource';
  /** A tool's or prompt's name, a resource's URI, or a URI template. */
  readonly name: string;
  readonly definition: Json;
  /** What the server sent, where the definition was repaired or overridden. Pins compare this. */
  readonly sent?: Json;
  /** What hosts see of a tool with overrides: it has its new name, and lacks the fixed arguments. */
  readonly shown?: Json;
}

/** The item as hosts see it, before any merging. */
export function asShown(item: Item): Item {
  const { kind, name, shown } = item;
  return shown ? { kind, name: shown.get('name')?.string ?? name, definition: shown } : item;
}

export interface ItemProblem {
  readonly name: string;
  readonly reason: string;
}
