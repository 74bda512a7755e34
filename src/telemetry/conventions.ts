import type { Call, CallRecord } from '../protocol/call.ts';
import { FAULTS, Fault } from '../protocol/errors.ts';
import { CANCELLED, INITIALIZED, KNOWN_REQUESTS, PROGRESS, ROOTS_CHANGED } from '../protocol/methods.ts';
import { LEGACY_VERSIONS, MODERN_VERSION } from '../protocol/versions.ts';

/** OpenTelemetry's label for a value outside a known set. It keeps made-up values from creating series. */
export const OTHER = '_OTHER';

const METHODS = new Set([...KNOWN_REQUESTS, INITIALIZED, CANCELLED, PROGRESS, ROOTS_CHANGED]);
const VERSIONS = new Set([MODERN_VERSION, ...LEGACY_VERSIONS]);
/** Ours and JSON-RPC's, and the legacy codes for a closed connection, a timeout, a missing resource and a URL to visit. */
const CODES = new Set<number>([...Object.values(FAULTS).map(({ code }) => code), -32000, -32001, -32002, -32042]);

/** How an operation ended, on either side of the gateway. */
export type Ending = Pick<CallRecord, 'outcome' | 'errorCode'>;

export function knownMethod(method: string | undefined): string {
  return method !== undefined && METHODS.has(method) ? method : OTHER;
}

export function knownVersion(version: string | undefined): string | undefined {
  return version !== undefined && VERSIONS.has(version) ? version : undefined;
}

export function knownCode(code: number | undefined): number | undefined {
  return code !== undefined && CODES.has(code) ? code : undefined;
}

/** The tool or prompt of a call, if its server lists it. A server may answer to any name, so success does not count. */
export function listedName(record: CallRecord, method = record.method): string | undefined {
  const named = method === record.method && (method === 'tools/call' || method === 'prompts/get');
  return named && record.listed ? record.name : undefined;
}

export function endingOfFailure(error: unknown, call: Call): Ending {
  const fault = Fault.from(error);
  if (fault.kind === 'cancelled' || call.cancellation.reason?.kind === 'cancelled')
    return { outcome: 'cancelled', errorCode: undefined };
  return { outcome: fault.details.response ? 'http_error' : 'rpc_error', errorCode: fault.code };
}

/** The attributes that OpenTelemetry's MCP conventions give both spans and metrics. */
export function attributesOf(method: string, name: string | undefined, { outcome, errorCode }: Ending) {
  const isError = outcome === 'rpc_error' || outcome === 'http_error';
  const code = isError ? errorCode?.toString() : undefined;
  return {
    'mcp.method.name': method,
    'gen_ai.operation.name': method === 'tools/call' ? 'execute_tool' : undefined,
    'gen_ai.tool.name': method === 'tools/call' ? name : undefined,
    'gen_ai.prompt.name': method === 'prompts/get' ? name : undefined,
    'error.type': isError ? (code ?? OTHER) : outcome === 'tool_error' ? outcome : undefined,
    'rpc.response.status_code': code,
  };
}
