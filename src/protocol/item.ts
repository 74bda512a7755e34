import type { Json } from '../json/json.ts';

/** One entry of a server's list, in the server's own names. */
export interface Item {
  readonly kind: 'tool' | 'prompt' | 'resource';
  /** A tool's or prompt's name, a resource's URI, or a URI template. */
  readonly name: string;
  readonly definition: Json;
  /** What the server sent, where the definition had to be repaired. Pins compare this. */
  readonly sent?: Json;
}
