import { type FieldFilter, filterOf, filterWithin, removes } from '../../catalog/shaping/fields.ts';
import { overrideOf } from '../../catalog/shaping/names.ts';
import type { ServerEntry } from '../../config/schema/servers.ts';
import { Json } from '../../json/json.ts';
import { type Splice, toBytes } from '../../json/splice.ts';
import type { Message } from '../../protocol/message.ts';

/** Shorter values, such as `1` or `no`, turn up in any text. */
const MIN_TELLING_LENGTH = 4;
/** Past this many removed values, prose is replaced without being searched for each. */
const MAX_SEARCHED = 500;

/** Applies a tool's `keep` or `drop` to a response or a task's notification. `holder` is its result or its params. */
export function shapeResult(entry: ServerEntry, tool: string, message: Message, holder: Json | undefined): Message {
  const override = overrideOf(entry, tool)?.result;
  const result = override && (holder?.get('taskId') ? holder.get('result') : holder);
  // An error has fields of its own, which a list of fields to keep would not name.
  if (!override || !result || (override.keep && result.get('isError')?.isTrue)) return message;
  return message.edit((splice) => filterResult(splice, result, filterOf(override)));
}

function filterResult(splice: Splice, result: Json, filter: FieldFilter): void {
  const structured = result.get('structuredContent');
  const removed: Json[] = [];
  const kept = structured && toBytes(filtered(structured, filter, removed));
  if (structured && removed.length > 0) splice.replace(structured, kept);
  for (const block of result.get('content')?.items ?? []) {
    const node = block.get('text');
    const text = node?.string;
    if (!node || text === undefined) continue;
    const json = parsed(text);
    if (json) {
      const [inner, lost] = [filterForCopy(json, structured, filter), [] as Json[]];
      const copy = inner ? toBytes(filtered(json, inner, lost)) : undefined;
      if (lost.length > 0) splice.replace(node, String(copy));
    } else if (kept && mentionsAny(text, removed, kept)) splice.replace(node, kept.toString());
  }
}

/** The value without the fields that the filter removes, which are added to `removed`. The rest keeps its bytes. */
function filtered(value: Json, filter: FieldFilter, removed: Json[]): unknown {
  if (value.kind === 'array') return value.items.map((item) => filtered(item, filter, removed));
  if (!value.isObject) return value;
  const members: [string, unknown][] = [];
  for (const member of value.members) {
    const inner = filterWithin(filter, member.key);
    if (removes(filter, member.key)) removed.push(member);
    else members.push([member.key, inner ? filtered(member, inner, removed) : member]);
  }
  return Object.fromEntries(members);
}

/** SDKs wrap a list as `{"result": […]}` in structured content, and write the bare list or its items as text. */
function filterForCopy(copy: Json, structured: Json | undefined, filter: FieldFilter): FieldFilter | undefined {
  const [wrapper, second] = structured?.members ?? [];
  if (!wrapper || second) return filter;
  const isWrapped = wrapper.key !== 'result' || (copy.members.length === 1 && copy.get(wrapper.key));
  if (copy.isObject && isWrapped) return filter;
  if (removes(filter, wrapper.key)) return { keeps: true, fields: new Map() };
  return filterWithin(filter, wrapper.key);
}

function parsed(text: string): Json | undefined {
  try {
    return /^\s*[[{]/.test(text) ? Json.read(Buffer.from(text)) : undefined;
  } catch {
    return undefined;
  }
}

/** Whether text that is not JSON, such as a Markdown table, repeats a value that only the removed fields hold. */
function mentionsAny(text: string, removed: readonly Json[], kept: Buffer): boolean {
  const scalarsOf = (json: Json): string[] => {
    if (json.isObject || json.kind === 'array') return [...json.members, ...json.items].flatMap(scalarsOf);
    return json.kind === 'string' || json.kind === 'number' ? [json.string ?? json.text] : [];
  };
  const values = [...new Set(removed.flatMap(scalarsOf))].filter((value) => value.length >= MIN_TELLING_LENGTH);
  return values.length > MAX_SEARCHED || values.some((value) => text.includes(value) && !kept.includes(value));
}
