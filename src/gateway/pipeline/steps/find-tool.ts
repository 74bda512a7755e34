import type { Catalog } from '../../../catalog/catalog.ts';
import { FOR_POLICY } from '../../../catalog/lookup.ts';
import type { Json } from '../../../json/json.ts';
import type { Context } from '../step.ts';

export interface ToolLookup {
  readonly catalog: Catalog;
}

/** The definition of the tool that is called, for steps that can do without it. It refuses nothing, and never rejects. */
export async function findTool({ catalog }: ToolLookup, context: Context): Promise<Json | undefined> {
  const { call, server, target, item } = context;
  if (item || !server || target.kind !== 'tool') return item?.definition;
  try {
    return (await catalog.get(server, call, 'tools/list', { ...FOR_POLICY, optional: true })).items.get(target.name)
      ?.definition;
  } catch {
    return undefined;
  }
}
