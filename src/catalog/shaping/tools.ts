import type { ToolOverride } from '../../config/schema/tools.ts';
import { Json } from '../../json/json.ts';
import { Splice } from '../../json/splice.ts';
import type { Item, ItemProblem } from '../../protocol/item.ts';
import type { Server } from '../../upstream/server.ts';
import { filterOf } from './fields.ts';
import { argumentTypesOf, fitsTypes, isFixed, shapeInputSchema } from './input-schema.ts';
import { overrideOf, ownName, shownName } from './names.ts';
import { shapeOutputSchema } from './output-schema.ts';

export interface OverrideProblems {
  readonly withheld: ItemProblem[];
  readonly unused: ItemProblem[];
}

/** Applies a server's `tools` to its list, in place. A tool that cannot be served as they say is taken out. */
export function applyOverrides(server: Server, tools: Map<string, Item>): OverrideProblems {
  const { entry, upstream } = server;
  const problems: OverrideProblems = { withheld: [], unused: [] };
  const { name: connect = '', definition } = upstream.connectTool ?? {};
  // The list of a caller who has not connected is the gateway's own.
  if (!entry.tools || (definition && tools.get(connect)?.definition.text === definition)) return problems;

  for (const name of Object.keys(entry.tools).filter((each) => !tools.has(each)))
    problems.unused.push({ name, reason: 'the server lists no such tool' });
  for (const [name, item] of tools) {
    try {
      const shown = shownName(entry, name);
      const owner = ownName(server, shown);
      if (owner !== name) throw new Error(`the name "${shown}" is taken by the tool "${owner}"`);
      const override = overrideOf(entry, name);
      if (override)
        tools.set(
          name,
          shapeTool(item, override, (reason) => problems.unused.push({ name, reason })),
        );
    } catch (error) {
      tools.delete(name);
      problems.withheld.push({ name, reason: (error as Error).message });
    }
  }
  return problems;
}

/** Throws the reason to withhold the tool. */
function shapeTool(item: Item, override: ToolOverride, reportUnused: (reason: string) => void): Item {
  const original = item.definition;
  const [input, output] = [original.get('inputSchema') as Json, original.get('outputSchema')];
  const overrides = override.arguments ? applicable(override.arguments, input, reportUnused) : [];
  const shaped = output && override.result && shapeOutputSchema(output, filterOf(override.result));
  for (const path of shaped?.unknown ?? []) reportUnused(`its output schema has no field "${path}"`);

  const { name, description, annotations } = override;
  const definitionWith = (fields: Record<string, unknown>, hideFixed: boolean) => {
    const inputSchema = overrides.length > 0 ? shapeInputSchema(input, overrides, hideFixed) : undefined;
    // Hosts prefer `title` to the one in the annotations.
    const title = original.get('title') && annotations?.title;
    const splice = new Splice(original).merge(original, [], { ...fields, title, description, inputSchema });
    if (annotations) splice.merge(original, ['annotations'], annotations);
    return Json.read(splice.toBytes());
  };
  return {
    ...item,
    sent: item.sent ?? original,
    definition: definitionWith({}, false),
    shown: definitionWith({ name, outputSchema: shaped?.schema }, true),
  };
}

/** A fixed argument that the tool cannot take would leave the host free to choose, so it withholds the tool. */
function applicable(
  overrides: NonNullable<ToolOverride['arguments']>,
  input: Json,
  reportUnused: (reason: string) => void,
) {
  const declared = argumentTypesOf(input);
  return Object.entries(overrides).filter(([name, override]) => {
    const types = declared.get(name);
    if (isFixed(override)) {
      if (!types) throw new Error(`it has no argument "${name}" to fix`);
      if (override.from || fitsTypes(override.value, types)) return true;
      throw new Error(`the fixed value of "${name}" is not of type ${types.join(' or ')}`);
    }
    if (!types) reportUnused(`it has no argument "${name}"`);
    else if (override.default !== undefined && !fitsTypes(override.default, types))
      reportUnused(`the default of "${name}" is not of type ${types.join(' or ')}`);
    else return true;
    return false;
  });
}
