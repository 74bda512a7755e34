import type { Config } from '../config/schema/config.ts';
import type { ServerEntry } from '../config/schema/servers.ts';
import { closest } from '../config/validation/spelling.ts';
import type { Item } from '../protocol/item.ts';
import { glob } from './glob.ts';
import { toolFilterOf } from './tool-filter.ts';

type Sections = Pick<Config, 'rules' | 'guards' | 'limits'>;

export interface ListedServer {
  readonly name: string;
  readonly entry: ServerEntry;
  /** Absent until the server has listed them. */
  readonly tools: ReadonlyMap<string, Item> | undefined;
}

/** A restriction that names a tool which its servers do not list, and so restricts nothing. */
export interface UnlistedTool {
  readonly message: string;
  /** Every server that it could be on has answered, and one of them has a tool that is spelled almost the same. */
  readonly isTypo: boolean;
}

/** Compares the tool names in rules, guards, limits and `exclude` with what servers list. Globs are left alone. */
export function* unlistedTools(config: Sections, servers: readonly ListedServer[]): Generator<UnlistedTool> {
  for (const section of ['rules', 'guards', 'limits'] as const) {
    for (const [index, entry] of config[section].entries()) {
      if (!entry.tool || ('action' in entry && entry.action === 'allow')) continue;
      const selects = glob(entry.server ?? '*');
      const selected = servers.filter(({ name }) => selects(name));
      const unlisted = literals(entry.tool).filter((name) => !selected.some(({ tools }) => tools?.has(name)));
      for (const name of unlisted) yield* report(`${section}[${index}].tool`, name, entry.tool, selected);
    }
  }
  for (const server of servers) {
    const { exclude = [] } = server.entry;
    for (const name of literals(exclude)) {
      const passes = toolFilterOf({ ...server.entry, include: undefined, exclude: [name] });
      const isUnlisted = [...(server.tools?.values() ?? [])].every((tool) => passes?.(tool.name, tool.definition));
      if (isUnlisted) yield* report(`mcpServers.${server.name}.exclude`, name, exclude, [server]);
    }
  }
}

function literals(patterns: readonly string[]): string[] {
  return patterns.filter((pattern) => !pattern.includes('*'));
}

/** While a server has not answered, the tool may be that server's, so only a near spelling is worth reporting. */
function* report(
  setting: string,
  name: string,
  patterns: readonly string[],
  servers: readonly ListedServer[],
): Generator<UnlistedTool> {
  const isCovered = glob(patterns);
  const others = servers.flatMap(({ tools }) => [...(tools?.keys() ?? [])]).filter((tool) => !isCovered(tool));
  const meant = closest(name, others);
  const allAnswered = servers.length > 0 && servers.every(({ tools }) => tools);
  if (!allAnswered && meant === undefined) return;
  const who = servers.length === 1 ? `"${servers[0]?.name}" has not` : 'none of its servers has';
  const hint = meant === undefined ? '' : ` Did you mean "${meant}"?`;
  const message = `${setting} names the tool "${name}", which ${who} listed.${hint}`;
  yield { message, isTypo: allAnswered && meant !== undefined };
}
