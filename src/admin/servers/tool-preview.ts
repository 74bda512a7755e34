import type { Items } from '../../catalog/items.ts';
import type { ServerEntry } from '../../config/schema/servers.ts';
import type { Json } from '../../json/json.ts';
import { toolFilterOf } from '../../policy/tool-filter.ts';
import type { ToolPreview } from '../schemas/server-edits.ts';

/** Each tool as its server lists it and as the model will see it, and then the overrides that match no tool. */
export function previewTools(entry: ServerEntry, tools: Items): ToolPreview[] {
  const listed = new Map(tools.arrays.flatMap(({ items }) => items).map((sent) => [sent.get('name')?.string, sent]));
  const problems = [...tools.withheld, ...tools.unusedOverrides];
  const names = new Set([...listed.keys(), ...problems.map(({ name }) => name)]);
  const parsed = (definition: Json | undefined) => definition?.parse() as ToolPreview['shown'];
  return [...names]
    .filter((name) => name !== undefined)
    .map((name) => {
      const item = toolFilterOf(entry)?.(name, tools.get(name)?.definition) === false ? undefined : tools.get(name);
      return {
        name,
        original: parsed(listed.get(name)),
        shown: parsed(item?.shown ?? item?.definition),
        problems: problems.filter((problem) => problem.name === name).map(({ reason }) => reason),
      };
    });
}
