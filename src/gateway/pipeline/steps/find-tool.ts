import type { Lookups } from '../../../catalog/fetch-budget.ts';
import type { Json } from '../../../json/json.ts';
import type { Context } from '../step.ts';

export interface ToolLookup {
  readonly lookups: Lookups;
}

/** The definition of the tool that is called, for steps that can do without it. It refuses nothing, and never rejects. */
export async function findTool({ lookups }: ToolLookup, context: Context): Promise<Json | undefined> {
  const { call, server, target, item } = context;
  if (item || !server || target.kind !== 'tool') return item?.definition;
  try {
    return (await lookups.knownPromptly(server, call, 'tools/list'))?.items.get(target.name)?.definition;
  } catch {
    return undefined;
  }
}
