import type { Json } from '../json/json.ts';

/** The skills that hold a resource. */
export interface SkillMembership {
  readonly names: readonly string[];
  /** False when the names are only those that the URI could stand for. */
  readonly certain: boolean;
}

/** One entry of a server's list, in the server's own names. */
export interface Item {
  readonly kind: 'tool' | 'prompt' | 'resource' | 'skill' | 'event';
  /** A name, the URI of a resource or of a skill's `SKILL.md`, or a URI template. */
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
