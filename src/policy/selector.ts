import type { SelectorEntry } from '../config/schema/policy.ts';
import type { Target } from '../protocol/call.ts';
import { EVENTS } from '../protocol/extensions/events.ts';
import { SKILL_FILE, skillNameOf } from '../protocol/extensions/skills.ts';
import type { Item } from '../protocol/item.ts';
import { glob, type Matcher } from './glob.ts';
import { type Match, uriGlob } from './uri.ts';

const USED_BY = { tool: 'tools/call', prompt: 'prompts/get', resource: 'resources/read', event: EVENTS.poll } as const;
const KINDS = ['tool', 'prompt', 'resource', 'skill', 'event'] as const;

/**
 * The call that uses an item. Its listing, completion and tasks follow what holds for that call. A skill, which may be
 * given by its name alone, is used by reading its `SKILL.md`.
 */
export function useOf(server: string, { kind, name, skills }: Pick<Item, 'kind' | 'name'> & Partial<Target>): Target {
  if (kind !== 'skill') return { server, method: USED_BY[kind], kind, name, skills };
  const uri = name.endsWith(SKILL_FILE) ? name : `skill://${name}${SKILL_FILE}`;
  return useOf(server, { kind: 'resource', name: uri, skills: { names: [skillNameOf(uri)], certain: true } });
}

export function isUse({ kind, method }: Target): boolean {
  return kind === 'method' || kind === 'event' || (kind !== 'skill' && method === USED_BY[kind]);
}

/** The globs by which a rule or a guard chooses calls. */
export class Selector {
  readonly server: Matcher;
  /** Present when it chooses items of one kind. */
  readonly kind: Item['kind'] | undefined;
  /** Present when it chooses some methods. */
  readonly method: Matcher | undefined;
  private readonly name: (name: string) => Match;

  constructor(entry: SelectorEntry) {
    this.server = glob(entry.server ?? '*');
    this.kind = KINDS.find((kind) => entry[kind]);
    this.method = entry.method && !entry.method.includes('*') ? glob(entry.method) : undefined;
    this.name = entry.resource
      ? uriGlob(entry.resource)
      : glob(entry.tool ?? entry.prompt ?? entry.skill ?? entry.event ?? '*');
  }

  /** Whether it chooses everything on its servers. */
  get blanket(): boolean {
    return !this.kind && !this.method;
  }

  /** The server is matched apart, since that is done once for many calls. */
  selects({ kind, name, method, skills }: Target): Match {
    if (this.kind === 'skill') return skills?.names.some(this.name) ? skills.certain || 'partly' : false;
    return this.kind ? this.kind === kind && this.name(name) : (this.method?.(method) ?? true);
  }
}
