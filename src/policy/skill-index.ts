import { LRUCache } from 'lru-cache';
import { filesOf, rootOf, SKILL_FILE, skillNameOf } from '../protocol/extensions/skills.ts';
import type { Item, SkillMembership } from '../protocol/item.ts';
import { climbs, normaliseUri } from './uri.ts';

/** More than fit into one list. */
const MAX_SKILLS = 100_000;
const MAX_DEPTH = 64;

export interface KnownSkill {
  /** The URI of its `SKILL.md`. */
  readonly uri: string;
  readonly hasDigests: boolean;
}

/**
 * Where each server's skills are. Their files are read as ordinary resources, so this is how policy tells which skill a
 * URI belongs to. It holds only locations, which are the same for every caller.
 */
export class SkillIndex {
  private readonly byServer = new WeakMap<object, LRUCache<string, KnownSkill>>();
  /** The server that each list was last added for. A server that is removed and added again can get the same list. */
  private readonly added = new WeakMap<object, object>();

  /** Adds valid skills, and the skills nested in them. */
  addAll(server: object, skills: ReadonlyMap<string, Item>): void {
    if (this.added.get(skills) === server) return;
    this.added.set(skills, server);
    for (const skill of skills.values()) this.add(server, skill);
  }

  add(server: object, skill: Item): void {
    const roots = this.byServer.get(server) ?? new LRUCache({ maxSize: MAX_SKILLS, sizeCalculation: () => 1 });
    this.byServer.set(server, roots);
    const files = filesOf(skill).map(({ uri }) => uri);
    for (const uri of [skill.name, ...files.filter((each) => each.endsWith(SKILL_FILE))]) {
      roots.set(segmentsOf(rootOf(uri)).join('/'), { uri, hasDigests: files.length > 0 });
    }
  }

  /** The known skills that hold a file or a directory, outermost first. */
  holding(server: object, uri: string): KnownSkill[] {
    const roots = this.byServer.get(server);
    if (!roots || climbs(uri)) return [];
    const segments = segmentsOf(uri).slice(0, MAX_DEPTH);
    return segments.flatMap((_, last) => roots.get(segments.slice(0, last + 1).join('/')) ?? []);
  }

  /** Absent for a resource that is no part of a skill. */
  membershipOf(server: object, uri: string): SkillMembership | undefined {
    const names = this.holding(server, uri).map((skill) => skillNameOf(skill.uri));
    if (names.length > 0) return { names, certain: true };
    if (!hasSkillScheme(uri) && !(this.byServer.has(server) && climbs(uri))) return undefined;
    // Any part of the path could be a skill's name. Dots are kept from climbing, so that no part is lost.
    return { names: segmentsOf(uri.replace(/\.|%(25)?2e/gi, '/')), certain: false };
  }
}

export function hasSkillScheme(uri: string): boolean {
  return URL.parse(uri)?.protocol === 'skill:' || /^\s*skill:/i.test(uri);
}

/** The parts of a URI, the same for every spelling that a forgiving server would take for it. */
export function segmentsOf(uri: string): string[] {
  return normaliseUri(uri.replace(/[?#].*/s, ''))
    .toLowerCase()
    .split('/')
    .filter(Boolean);
}
