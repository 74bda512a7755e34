import { type ArgumentTypes, argumentTypesOf, fitsTypes, isFixed } from '../../catalog/shaping/input-schema.ts';
import { overrideOf } from '../../catalog/shaping/names.ts';
import type { Condition, Variables } from '../../config/schema/condition.ts';
import type { ServerEntry } from '../../config/schema/servers.ts';
import { Json } from '../../json/json.ts';
import { Splice, toBytes } from '../../json/splice.ts';
import { Refusal } from '../../policy/refusal.ts';
import { callerVariables } from '../../policy/rules/variables.ts';
import type { Call, Caller, Target } from '../../protocol/call.ts';
import { foldCase } from '../../protocol/host-message.ts';

const typesByTool = new WeakMap<Json, ArgumentTypes>();
const variablesByCaller = new WeakMap<Caller, Variables>();

/** What a tool's overrides change in the arguments of one call. */
export interface ArgumentChanges {
  readonly set: ReadonlyMap<string, unknown>;
  readonly removed: readonly string[];
}

/** Absent when nothing changes. Without the tool's `definition`, every override is taken to fit. */
export function argumentChanges(
  entry: ServerEntry,
  { method, name: tool }: Target,
  caller: Caller,
  args: Json | undefined,
  definition: Json | undefined,
): ArgumentChanges | undefined {
  const overrides = method === 'tools/call' && overrideOf(entry, tool)?.arguments;
  if (!overrides) return undefined;
  if (args && !args.isObject && !args.isNull) throw new Refusal('"arguments" must be an object.');
  const declared = definition && typesOf(definition);
  const set = new Map<string, unknown>();
  const removed: string[] = [];
  for (const [name, override] of Object.entries(overrides)) {
    if (isFixed(override)) {
      set.set(name, override.from ? valueFrom(override.from, caller, name) : override.value);
      for (const { key } of args?.members ?? [])
        if (key !== name && !declared?.has(key) && looseKey(key) === looseKey(name)) removed.push(key);
      continue;
    }
    const types = declared ? declared.get(name) : [];
    if (override.default === undefined || !types || !fitsTypes(override.default, types)) continue;
    // Models write null for what they leave out.
    const given = args?.get(name);
    if (!given || (given.isNull && !types.includes('null'))) set.set(name, override.default);
  }
  return set.size > 0 ? { set, removed } : undefined;
}

/** The call with the arguments that the server will get. */
export function withChanges(call: Call, changes: ArgumentChanges): Call {
  const params = call.request.params as Json;
  const args = params.get('arguments');
  const request = call.request.edit((splice) =>
    args?.isObject ? apply(splice, args, changes) : splice.set(params, 'arguments', Object.fromEntries(changes.set)),
  );
  return { ...call, request };
}

/** The same, for a step that must not refuse. A call that is going to be refused stays as it is. */
export function shapedCall(entry: ServerEntry, target: Target, call: Call, definition: Json | undefined): Call {
  try {
    const changes = argumentChanges(entry, target, call.caller, call.request.params?.get('arguments'), definition);
    return changes ? withChanges(call, changes) : call;
  } catch {
    return call;
  }
}

/** The same for arguments that are part of no call, as when rules are explained. */
export function changedArguments(args: Json | undefined, changes: ArgumentChanges | undefined): Json | undefined {
  if (!changes) return args;
  return Json.read(
    args?.isObject ? apply(new Splice(args), args, changes).toBytes() : toBytes(Object.fromEntries(changes.set)),
  );
}

function apply(splice: Splice, args: Json, { set, removed }: ArgumentChanges): Splice {
  for (const [name, value] of set) splice.set(args, name, value);
  for (const key of removed) if (!set.has(key)) splice.remove(args, key);
  return splice;
}

/** Servers match keys whatever their case, take `tenantId` for `tenant_id`, or stop reading at a NUL or a bracket. */
function looseKey(key: string): string {
  return foldCase(key.normalize('NFKD')).replace(/[\0[].*|[^\p{L}\p{N}]/gsu, '');
}

function typesOf(definition: Json): ArgumentTypes {
  const types = typesByTool.get(definition) ?? argumentTypesOf(definition.get('inputSchema') as Json);
  typesByTool.set(definition, types);
  return types;
}

/** A server may take an empty value to mean "all", so that is refused as a missing claim is. */
function valueFrom(expression: Condition, caller: Caller, name: string): unknown {
  const variables = variablesByCaller.get(caller) ?? callerVariables(caller);
  variablesByCaller.set(caller, variables);
  try {
    const value = expression.valueFor(variables);
    if (value === null || value === '') throw new Error('it is empty');
    return value;
  } catch (cause) {
    const message = `This tool takes "${name}" from your identity (${expression.text}), which has no such value. Tell the gateway's operator.`;
    throw new Refusal(message, { cause });
  }
}
