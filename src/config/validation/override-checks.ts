import { glob } from '../../policy/glob.ts';
import type { ServerEntry } from '../schema/servers.ts';
import { slugOf } from '../slug.ts';
import type { Path, Problem } from '../tree.ts';
import { type PolicySections, selectorsOf } from './selector-checks.ts';

type Rename = readonly [own: string, shown: string];

/** A new name that is also the original name of another tool in `tools` stands for that tool. */
function renamesOf({ tools = {} }: ServerEntry): Rename[] {
  return Object.entries(tools).flatMap(([own, { name }]) => (name && !Object.hasOwn(tools, name) ? [[own, name]] : []));
}

/** Each list of tool names in the config that is matched against this server's tools. */
function* toolSelectors(name: string, entry: ServerEntry, policy?: PolicySections): Generator<[Path, string[]]> {
  for (const key of ['include', 'exclude'] as const) yield [['mcpServers', name, key], entry[key] ?? []];
  for (const [path, { server = '*', tool = [], when }] of policy ? selectorsOf(policy) : []) {
    if (!glob(server)(slugOf(name))) continue;
    yield [[...path, 'tool'], tool];
    const { variables, text = '', words = [] } = when ?? {};
    const strings = [...words].filter((word) => text.includes(`'${word}'`) || text.includes(`"${word}"`));
    if (variables?.has('name')) yield [[...path, 'when'], strings];
  }
}

/** Selectors that name a tool by the name that an override gives it. They never match, so a `deny` would be void. */
export function* overriddenNames(name: string, entry: ServerEntry, policy?: PolicySections): Generator<Problem> {
  for (const [own, shown] of renamesOf(entry)) {
    for (const [path, patterns] of toolSelectors(name, entry, policy)) {
      const pattern = patterns.find((each) => each === shown);
      const message = `has "${shown}", the name that an override gives to a tool of "${slugOf(name)}". It never matches there: policy uses the server's own names. Write "${own}"`;
      if (pattern && !glob(patterns)(own)) yield { path, message };
    }
  }
}

/** Globs that match a tool's new name and not its own. They may be meant for other tools, so they are not errors. */
export function* overriddenGlobs(servers: Record<string, ServerEntry>, policy: PolicySections): Generator<Problem> {
  for (const [name, entry] of Object.entries(servers)) {
    for (const [own, shown] of renamesOf(entry)) {
      for (const [path, patterns] of toolSelectors(name, entry, policy)) {
        const message = `does not cover the tool that "${slugOf(name)}" shows as "${shown}", whose own name is "${own}". Add that if it should`;
        if (glob(patterns)(shown) && !glob(patterns)(own)) yield { path, message };
      }
    }
  }
}
