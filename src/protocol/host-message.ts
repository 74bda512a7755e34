import { Json } from '../json/json.ts';
import { tooManyMembers } from '../json/keys.ts';
import { Fault } from './errors.ts';
import { Message } from './message.ts';
import { META } from './methods.ts';

/** Some parsers match keys whatever their case. Going through upper case also folds `ſ`, as Go's does. */
export function foldCase(key: string): string {
  return key.toUpperCase().toLowerCase();
}

/** Makes a check that refuses an object with one of `keys` in another case, which a server might read in its place. */
export function caseGuard(keys: readonly string[]): (object: Json | undefined) => void {
  const exact = new Set(keys);
  const folded = new Map(keys.map((key) => [foldCase(key), key]));
  return (object) => {
    if (object === undefined) return;
    for (const { key } of object.members) {
      const meant = exact.has(key) ? undefined : folded.get(foldCase(key));
      if (meant) throw new Fault('invalid_request', `The key "${key}" could be read as "${meant}". Spell it exactly.`);
    }
  };
}

/** The index of an envelope's object is kept for as long as its call lasts, outside the byte budget. */
const MAX_ENVELOPE_MEMBERS = 1000;

function envelopeGuard(keys: readonly string[]): (object: Json | undefined) => void {
  const guardCase = caseGuard(keys);
  return (object) => {
    if (object && object.members.length > MAX_ENVELOPE_MEMBERS) throw tooManyMembers(MAX_ENVELOPE_MEMBERS);
    guardCase(object);
  };
}

const METHOD = /^[\x21-\x7e]*$/;

const guardMessage = envelopeGuard(['jsonrpc', 'id', 'method', 'params', 'result', 'error']);
const guardMeta = envelopeGuard([META.version, META.capabilities, META.clientInfo, META.logLevel, 'progressToken']);
const guardReference = envelopeGuard(['type', 'name', 'uri']);
const guardFilter = envelopeGuard(['resourceSubscriptions', 'taskIds']);
const guardParams = envelopeGuard([
  '_meta',
  'name',
  'uri',
  'arguments',
  'ref',
  'cursor',
  'taskId',
  'requestState',
  'inputResponses',
  'notifications',
]);

/** Reads a host's bytes so that the gateway and the server cannot understand them differently. */
export function readHostMessage(bytes: Buffer, maxDepth: number): Message {
  const json = Json.readStrictly(bytes, maxDepth);
  if (json.kind === 'array') throw invalid('Batches are not supported. Send each message in its own request.');
  if (!json.isObject) throw invalid('The body must be one JSON-RPC message.');
  guardMessage(json);
  const message = withoutNulls(new Message(bytes, json));
  if (message.id && !isId(message.id)) throw invalid('"id" must be a string or an integer.');
  return message;
}

/** Apart from `readHostMessage`, so that these refusals can carry the message's id. */
export function checkShape(message: Message): void {
  const { json, params } = message;
  if (json.get('jsonrpc')?.string !== '2.0') throw invalid('"jsonrpc" must be "2.0".');
  const answers = Number(message.result !== undefined) + Number(message.error !== undefined);
  if (json.get('method') ? message.method === '' || answers > 0 : answers !== 1) {
    throw invalid('A message needs exactly one of "method" (a string), "result" and "error".');
  }
  if (!METHOD.test(message.method)) throw invalid('"method" must be visible ASCII, since a header mirrors it.');
  if (params === undefined) return;
  if (!params.isObject) throw invalid('"params" must be an object.');
  guardParams(params);
  guardMeta(params.get('_meta'));
  guardReference(params.get('ref'));
  guardFilter(params.get('notifications'));
}

/** A server could take a call without an id for a call, and so it would run without passing the rules. */
export function checkId({ id, method, isResponse }: Message): void {
  if (!id && !isResponse && !method.startsWith('notifications/')) throw invalid(`A ${method} request needs an "id".`);
}

/** Some hosts write `null` for what they leave out. It is removed, so that no server can read it as something else. */
function withoutNulls(message: Message): Message {
  const { json, params, meta, result, error } = message;
  const isNull = (member: Json) => member.isNull;
  if (!json.members.some(isNull) && !params?.members.some(isNull) && !meta?.members.some(isNull)) return message;
  return message.edit((splice) => {
    const drop = (object: Json | undefined, keys: string[]) => {
      for (const key of keys) if (object?.get(key)?.isNull) splice.remove(object, key);
    };
    drop(json, message.method.startsWith('notifications/') ? ['params', 'id'] : ['params']);
    if (result && error) drop(json, [error.isNull ? 'error' : 'result']);
    drop(params, ['_meta', 'arguments', 'cursor', 'task', 'requestState', 'inputResponses']);
    drop(meta, ['progressToken', META.logLevel]);
  });
}

function isId(id: Json): boolean {
  return id.kind === 'string' || Number.isInteger(id.number);
}

function invalid(message: string): Fault {
  return new Fault('invalid_request', message);
}
