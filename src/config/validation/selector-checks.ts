import { glob } from '../../policy/glob.ts';
import type { Config } from '../schema/config.ts';
import { type RuleEntry, SUBJECTS } from '../schema/policy.ts';
import type { ServerEntry } from '../schema/servers.ts';
import { slugOf } from '../slug.ts';
import type { Path, Problem } from '../tree.ts';
import { suggest } from './spelling.ts';

const SECTIONS = ['rules', 'limits', 'guards'] as const;

export type PolicySections = Pick<Config, (typeof SECTIONS)[number]>;
type Selecting = Partial<Pick<RuleEntry, 'server' | 'when' | (typeof SUBJECTS)[number]>>;

/** A name as a merged endpoint or Claude Code shows it, and a URI as a merged endpoint does. */
const MERGED = { name: /^(?:mcp__)?(.+?)__(.+)$/s, uri: /^([^:+]+)\+(.+)$/s };

export function* selectorsOf(config: PolicySections): Generator<[Path, Selecting]> {
  for (const section of SECTIONS)
    for (const [index, entry] of config[section].entries()) yield [[section, index], entry];
}

/** Policy sees a server's own names, so one that is written as hosts see it would never match, and a `deny` would be void. */
export function* mergedNames(config: PolicySections, slugs: readonly string[]): Generator<Problem> {
  for (const [path, entry] of selectorsOf(config)) {
    const selected = slugs.filter(glob(entry.server ?? '*'));
    // A server that is itself a gateway has such names, and a selector for those names that server.
    const isGeneral = entry.server?.includes('*') ?? true;
    const ownerIn = (prefix: string) => {
      if (!prefix.includes('*')) return selected.includes(slugOf(prefix)) ? slugOf(prefix) : undefined;
      return isGeneral && selected.some(glob(prefix)) ? prefix : undefined;
    };
    const names = entry.when?.variables.has('name') ? [...entry.when.words] : [];
    const { tool, prompt, resource, skill, event } = entry;
    const texts = { tool, prompt, resource, skill, event, when: names };
    for (const [key, patterns = []] of Object.entries(texts)) {
      for (const pattern of patterns) {
        const [, prefix, own] = MERGED[key === 'resource' ? 'uri' : 'name'].exec(pattern) ?? [];
        const server = prefix && ownerIn(prefix);
        if (!server) continue;
        const right =
          key === 'when' ? `server == '${server}' && name == '${own}'` : `server: "${server}", ${key}: "${own}"`;
        const message = `has "${pattern}", a merged name, which never matches: policy uses the server's own names. Write ${right}`;
        yield { path: [...path, key], message };
      }
    }
  }
}

/** The same mistake in a server's `include` or `exclude`. */
export function* mergedFilters(name: string, entry: ServerEntry): Generator<Problem> {
  for (const key of ['include', 'exclude'] as const) {
    for (const [index, pattern] of (entry[key] ?? []).entries()) {
      const [, prefix = '', own] = MERGED.name.exec(pattern) ?? [];
      const message = `is a merged name, which never matches. Write "${own}"`;
      if (!prefix.includes('*') && slugOf(prefix) === slugOf(name))
        yield { path: ['mcpServers', name, key, index], message };
    }
  }
}

/** Selectors that can never match. `config` is keyed by names as they were written. */
export function* voidSelectors(config: Config): Generator<Problem> {
  const names = Object.keys(config.mcpServers);
  yield* mergedNames(config, names.map(slugOf));
  for (const [name, entry] of Object.entries(config.mcpServers)) yield* mergedFilters(name, entry);

  for (const [path, { server = [], when, skill = [] }] of selectorsOf(config)) {
    for (const pattern of skill.filter((each) => /[:/]/.test(each))) {
      const message = `has "${pattern}", which never matches: it takes a skill's name. For a URI, use "resource"`;
      yield { path: [...path, 'skill'], message };
    }
    for (const [name, { servers }] of Object.entries(config.groups)) {
      const message = `names the group "${name}", and only servers match. Write server: [${servers.map(slugOf).join(', ')}]`;
      if (server.includes(slugOf(name))) yield { path: [...path, 'server'], message };
    }
    for (const name of when?.variables.has('server') ? names : []) {
      const isCompared = when?.text.includes(`server == '${name}'`) || when?.text.includes(`server == "${name}"`);
      const message = `compares server with "${name}", which is served as "${slugOf(name)}". Write that`;
      if (isCompared && name !== slugOf(name)) yield { path: [...path, 'when'], message };
    }
  }

  // A group, unlike policy, chooses among merged names.
  for (const [name, { servers, tools = [] }] of Object.entries(config.groups)) {
    const prefixes = servers.map((server) => `${slugOf(server)}__`);
    for (const [index, pattern] of tools.entries()) {
      const [head = '', ...rest] = pattern.split('*');
      if (prefixes.some((prefix) => head.startsWith(prefix) || (rest.length > 0 && prefix.startsWith(head)))) continue;
      const example = `${prefixes[0]}${MERGED.name.exec(pattern)?.[2] ?? pattern}`;
      const message = `matches no tool of the group's servers. A group uses merged names, such as "${example}"`;
      yield { path: ['groups', name, 'tools', index], message };
    }
  }
}

/** Selectors that do nothing today. They are not errors, since the admin API may add a server later. */
export function* idleSelectors(config: Config): Generator<Problem> {
  const slugs = Object.keys(config.mcpServers);
  for (const [path, { server = [] }] of selectorsOf(config)) {
    for (const name of server.filter((each) => !each.includes('*') && !slugs.includes(each))) {
      const message = `names "${name}", which is not a server in mcpServers. ${suggest(name, slugs)}`;
      yield { path: [...path, 'server'], message };
    }
  }
  for (const [index, rule] of config.rules.entries()) {
    const first = config.rules.slice(0, index).findIndex((earlier) => decidesAllOf(earlier, rule));
    const message = `is never reached, since rules[${first}] decides every call that it matches. Move it above that rule`;
    if (first >= 0) yield { path: ['rules', index], message };
  }
}

function decidesAllOf(earlier: RuleEntry, later: RuleEntry): boolean {
  if (earlier.when || !['allow', 'deny'].includes(earlier.action) || earlier.dryRun) return false;
  const covers = (key: keyof Selecting & ('server' | (typeof SUBJECTS)[number])) =>
    earlier[key] === undefined || (later[key] ?? (key === 'server' ? ['*'] : undefined))?.every(glob(earlier[key]));
  // A skill's files are resources.
  const coversSkills = later.skill && earlier.resource?.includes('*');
  return Boolean(covers('server') && (coversSkills || SUBJECTS.every(covers)));
}
