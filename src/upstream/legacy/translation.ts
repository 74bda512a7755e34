import type { Json } from '../../json/json.ts';
import type { Splice } from '../../json/splice.ts';
import { Fault, URL_ELICITATION_REQUIRED } from '../../protocol/errors.ts';
import { ELICIT, HOST_ERROR, lacking } from '../../protocol/input-requests.ts';
import { Message } from '../../protocol/message.ts';
import { CACHEABLE_METHODS, INTERACTIVE_METHODS, META, MODERN_ONLY } from '../../protocol/methods.ts';
import { amend, inputRequired, refusalOf, UNCACHED } from '../../protocol/results.ts';
import { MODERN_VERSION } from '../../protocol/versions.ts';
import { repairResponse } from '../repair-response.ts';

const RELATED_TASK = 'io.modelcontextprotocol/related-task';
const MODERN_META: readonly string[] = [META.version, META.capabilities, META.clientInfo, META.logLevel];

/** The `requestState` of a call that the server refused until the user has visited a page. */
export const AFTER_VISIT = 'visit';

/** Takes out of a modern request what a legacy server does not know, or must not be asked by a host. */
export function lower(splice: Splice, { params, meta }: Message): void {
  splice.remove(params, 'requestState').remove(params, 'inputResponses').remove(params, 'task');
  if (meta?.members.every(({ key }) => MODERN_META.includes(key))) splice.remove(params, '_meta');
  else for (const key of MODERN_META) splice.remove(meta, key);
}

/** Makes a legacy response the modern response to `request`. Every byte that need not change stays. */
export function lift(sent: Message, request: Message, session?: string): Message {
  const { error, errorCode } = sent;
  const pages = errorCode === URL_ELICITATION_REQUIRED ? error?.get('data')?.get('elicitations')?.items : undefined;
  if (pages?.length && INTERACTIVE_METHODS.has(request.method)) return askToVisit(request, pages);
  const response = repairResponse(sent, { request, session }, 'legacy');
  const { json, result } = response;
  const change = (splice: Splice) => {
    splice.set(json, 'id', request.id);
    if (!result) return;
    splice.set(result, 'resultType', 'complete').remove(result.get('_meta'), RELATED_TASK);
    if (!CACHEABLE_METHODS.has(request.method)) return;
    splice.merge(result, [], UNCACHED);
    // A host that read it would refuse to call a tool that the gateway runs as a task for it.
    if (request.method === 'tools/list')
      for (const tool of result.get('tools')?.items ?? []) splice.remove(tool, 'execution');
  };
  const outcome = response.outcome === 'input_required' ? 'ok' : response.outcome;
  return response.edit(change, result && { outcome, resultType: 'complete' });
}

/** The result of `initialize`, as the response to `server/discover`. */
export function discoveryOf(handshake: Json, request: Message): Message {
  const declared = handshake.get('capabilities');
  const offered = declared?.get('extensions');
  const extensions = offered && amend(offered, Object.fromEntries(MODERN_ONLY.extensions.map((id) => [id, undefined])));
  return Message.result(request.id, {
    resultType: 'complete',
    supportedVersions: [MODERN_VERSION],
    capabilities: amend(declared, { tasks: undefined, extensions }),
    instructions: handshake.get('instructions'),
    ...UNCACHED,
    _meta: amend(handshake.get('_meta'), { [META.serverInfo]: handshake.get('serverInfo') }),
  });
}

/** A server's request, as an entry of `inputRequests`. */
export function inputRequestOf(inputRequest: Message, takesError: boolean): object {
  const { method, params } = inputRequest.edit((splice) => splice.remove(inputRequest.meta, RELATED_TASK));
  return { method, params: params ?? {}, [HOST_ERROR]: takesError || undefined };
}

/** An entry of `inputResponses`, as the response to a server's request. */
export function answerOf({ id }: Message, answer: Json): Message {
  const error = answer.get(HOST_ERROR);
  return error?.isObject ? Message.of({ jsonrpc: '2.0', id, error }) : Message.result(id, answer);
}

export function missingCapability(requiredCapabilities: object): Fault {
  const message = `This call needs a capability that the host did not declare: ${Object.keys(requiredCapabilities)}.`;
  return new Fault('missing_capability', message, { data: { requiredCapabilities } });
}

/** Ends a call whose user would not visit the page. Sending it again would only ask again. */
export function refusalToVisit(request: Message): Message | undefined {
  const answers = request.params?.get('inputResponses')?.members ?? [];
  if (answers.every((answer) => answer.get('action')?.string === 'accept')) return undefined;
  const text = 'The server needs the user to visit a page first, and the user did not agree to.';
  return refusalOf(request, new Fault('denied', text));
}

function askToVisit(request: Message, pages: readonly Json[]): Message {
  const required = lacking(request.meta?.get(META.capabilities), ELICIT, pages[0]);
  if (required) return Message.fault(request.id, missingCapability(required));
  const inputRequests = Object.fromEntries(
    pages.map((params, index) => [`visit-${index + 1}`, { method: ELICIT, params }]),
  );
  return inputRequired(request.id, inputRequests, AFTER_VISIT);
}
