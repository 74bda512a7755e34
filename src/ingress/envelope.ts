import type { IncomingHttpHeaders } from 'node:http';
import type { HeaderFields } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import { decodeHeaderValue, mismatch } from '../protocol/http/headers.ts';
import { checkParamHeaders, PARAM_PREFIX } from '../protocol/http/param-headers.ts';
import type { Message } from '../protocol/message.ts';
import {
  KNOWN_REQUESTS,
  LOG_LEVELS,
  META,
  NAME_PARAMS,
  REMOVED_METHODS,
  USUAL_NAME_PARAMS,
} from '../protocol/methods.ts';
import { MODERN_VERSION, SUPPORTED_VERSIONS } from '../protocol/versions.ts';

const NO_HEADERS: HeaderFields = {};

/** Checks that a modern message has its required fields, and that its headers agree with it. */
export function checkEnvelope(message: Message, headers: IncomingHttpHeaders): void {
  if (message.isResponse) throw new Fault('invalid_request', 'A host sends requests and notifications, not responses.');
  if (message.isRequest) checkRequest(message, headers);
  // Headers are not required of a notification, but they may not contradict it.
  else if (headers['mcp-method'] !== undefined)
    checkHeader('Mcp-Method', headers['mcp-method'], message.method, 'method');
}

function checkRequest(request: Message, headers: IncomingHttpHeaders): void {
  const { method, meta } = request;
  const version = meta?.get(META.version)?.string;
  if (version === undefined) throw malformed(`params._meta["${META.version}"] is required, and must be a string.`);
  checkHeader('MCP-Protocol-Version', headers['mcp-protocol-version'], version, 'protocol version');
  if (!SUPPORTED_VERSIONS.includes(version)) {
    const data = { supported: SUPPORTED_VERSIONS, requested: version };
    throw new Fault('unsupported_version', `Unsupported protocol version. Use ${MODERN_VERSION}.`, { data });
  }
  if (!meta?.get(META.capabilities)?.isObject) {
    throw malformed(`params._meta["${META.capabilities}"] is required, and must be an object.`);
  }
  const level = meta.get(META.logLevel);
  if (level && !LOG_LEVELS.includes(level.string ?? '')) {
    throw malformed(`params._meta["${META.logLevel}"] must be one of ${LOG_LEVELS.join(', ')}.`);
  }
  checkHeader('Mcp-Method', headers['mcp-method'], method, 'method');
  if (REMOVED_METHODS.has(method)) throw new Fault('unknown_method', `${MODERN_VERSION} has no method "${method}".`);

  const { name } = request;
  if (name === undefined && !KNOWN_REQUESTS.includes(method)) checkLikelyMirrors(request, headers);
  if (name === undefined) return;
  const header = headers['mcp-name'];
  checkHeader(
    'Mcp-Name',
    header && decodeHeaderValue('Mcp-Name', String(header)),
    name,
    NAME_PARAMS.get(method) as string,
  );
}

/**
 * The parameter that `Mcp-Name` mirrors in a request that the gateway does not know. The server's header is made from
 * that parameter, so it cannot name something other than what the rules saw.
 */
export function nameParamOf(request: Message, headers: IncomingHttpHeaders): string | undefined {
  const header = headers['mcp-name'];
  if (header === undefined || request.name !== undefined || KNOWN_REQUESTS.includes(request.method)) return undefined;
  const name = decodeHeaderValue('Mcp-Name', String(header));
  const texts = request.params?.members.filter(({ kind }) => kind === 'string') ?? [];
  const usual = texts.filter(({ key }) => USUAL_NAME_PARAMS.includes(key));
  const param = (usual.length > 0 ? usual : texts).find(({ string }) => string === name);
  if (!param) throw mismatch('Mcp-Name does not match what the body names.');
  return param.key;
}

/** An unknown method has no schema to say what a header mirrors, so it is held to the argument of the same name. */
function checkLikelyMirrors({ params }: Message, headers: IncomingHttpHeaders): void {
  const sent = paramHeadersOf(headers);
  for (const owner of [params, params?.get('arguments')]) {
    const mirrors = owner?.members.map(({ key }) => ({ header: PARAM_PREFIX + key.toLowerCase(), path: [key] })) ?? [];
    checkParamHeaders(
      mirrors.filter(({ header }) => header in sent),
      owner,
      sent,
    );
  }
}

/** Every `Mcp-Param-*` header crosses the gateway, whether or not a schema names it. */
export function paramHeadersOf(headers: IncomingHttpHeaders): HeaderFields {
  let found: Record<string, string> | undefined;
  for (const name in headers) {
    if (!name.startsWith(PARAM_PREFIX)) continue;
    found ??= {};
    found[name] = String(headers[name]);
  }
  return found ?? NO_HEADERS;
}

function checkHeader(header: string, sent: string | string[] | undefined, expected: string, field: string): void {
  if (sent === undefined) throw mismatch(`the ${header} header is required.`);
  if (sent !== expected) throw mismatch(`${header} does not match the ${field} in the body.`);
}

function malformed(problem: string): Fault {
  return new Fault('invalid_envelope', problem);
}
