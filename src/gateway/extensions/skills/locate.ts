import { FOR_BROWSING, FOR_POLICY, type Need } from '../../../catalog/lookup.ts';
import { note, type Ruling } from '../../../policy/refusal.ts';
import { hasSkillScheme } from '../../../policy/skill-index.ts';
import { type Call, sideCall } from '../../../protocol/call.ts';
import type { Fault } from '../../../protocol/errors.ts';
import { SKILL_FILE, SKILLS, skillIn } from '../../../protocol/extensions/skills.ts';
import type { Item } from '../../../protocol/item.ts';
import { LISTEN } from '../../../protocol/methods.ts';
import type { Server } from '../../../upstream/server.ts';
import type { Context, Step } from '../../pipeline/step.ts';
import { unknown } from '../../routing/resolve-name.ts';
import type { ExtensionParts } from '../extension.ts';

/** The gateway's own methods whose answers name resources. */
const ABOUT_RESOURCES = new Set<string>(['resources/list', SKILLS.list, LISTEN]);
/** How many of a URI's directories are tried as the root of a skill that its server does not list. */
const MAX_PROBES = 8;

/**
 * Notes which skills hold the resource that a call is about, where a rule or a guard selects skills. To policy, a skill
 * is its `SKILL.md`, and a directory is its URI with a slash, which `skill://pdf/*` matches.
 */
export function locateSkills(parts: ExtensionParts): Step {
  const { policy } = parts;

  const locateAll = async ({ call }: Context, servers: Server[]) => {
    await Promise.allSettled(servers.map((server) => listedSkills(parts, server, call, FOR_BROWSING)));
  };

  const locate = async (context: Context, server: Server) => {
    const { call, target } = context;
    await findSkills(parts, server, call, target.name);
    context.target = { ...target, skills: policy.skills.membershipOf(server, target.name) };
  };

  return {
    request(context) {
      const { server, target, view } = context;
      if (!server) {
        const isNeeded = policy.selectsSkills && ABOUT_RESOURCES.has(target.method);
        const servers = isNeeded ? view.servers.filter(({ name }) => policy.selectsSkills?.(name)) : [];
        return servers.length > 0 ? locateAll(context, servers) : undefined;
      }
      if (target.kind === 'skill') context.target = { ...target, kind: 'resource' };
      else if (target.method === SKILLS.readDirectory) context.target = { ...target, name: withSlash(target.name) };
      else if (target.kind !== 'resource') return undefined;
      return policy.selectsSkills?.(server.name) ? locate(context, server) : undefined;
    },
  };
}

/** The skills that the server lists, which the index then knows. Absent if it does not have the extension. */
export async function listedSkills(
  { catalog, policy }: ExtensionParts,
  server: Server,
  call: Call,
  need: Need = FOR_POLICY,
): Promise<ReadonlyMap<string, Item> | undefined> {
  const skills = (await catalog.offered(server, call, SKILLS.list, need))?.items;
  if (skills) policy.skills.addAll(server, skills);
  return skills;
}

/** Has the index learn of the skills that hold a URI. A server need not list them all, so it may be asked for one. */
export async function findSkills(parts: ExtensionParts, server: Server, call: Call, uri: string): Promise<void> {
  const { catalog, policy } = parts;
  if (!(await listedSkills(parts, server, call))) return;
  if (!hasSkillScheme(uri) || policy.skills.holding(server, uri).length > 0) return;
  catalog.budget.charge(server, call, SKILLS.list);
  const roots = [...uri.matchAll(/[^/:]\//g)].slice(0, MAX_PROBES).map(({ index }) => uri.slice(0, index + 1));
  for (const root of roots) {
    const { result } = await server.send(sideCall(call, SKILLS.get, { uri: root + SKILL_FILE }));
    const skill = skillIn(result?.get('skill'));
    if (typeof skill !== 'string') return policy.skills.add(server, skill);
  }
}

/** What is hidden gets the same answer as what does not exist. The audit record tells them apart. */
export function hidden({ asked }: Context, ruling: Ruling | undefined): Fault {
  if (ruling) note(asked.record, ruling);
  return unknown('resource', asked.request.params?.get('uri')?.string ?? '');
}

export function withSlash(directory: string): string {
  return directory.endsWith('/') ? directory : `${directory}/`;
}
