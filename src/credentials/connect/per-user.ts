import { type Call, type Caller, NOBODY, sideCall } from '../../protocol/call.ts';
import { METHOD_NOT_FOUND } from '../../protocol/errors.ts';
import type { Message } from '../../protocol/message.ts';
import { CACHEABLE_METHODS, isListMethod, LISTEN } from '../../protocol/methods.ts';
import type { Upstream } from '../../upstream/upstream.ts';
import { challengeOf } from '../challenge.ts';
import type { CredentialCache } from '../credential-cache.ts';
import { isNotConnected } from '../faults.ts';
import type { Connector } from '../sources/oauth/connector.ts';
import type { Accounts, Need } from './accounts.ts';
import { type ConnectPrompts, isConnect } from './connect-prompt.ts';
import { CONNECT, connectTool, listOf, textResult, unconnectedResponse } from './connect-tool.ts';
import { listen } from './connection-subscription.ts';

/** A server at which each person has their own account. Until they connect it, the gateway answers in its place. */
export class PerUser implements Upstream {
  readonly perCaller = true;
  readonly identifiesCallers = true;
  readonly connectTool: Upstream['connectTool'];
  private readonly ownAnswers = new WeakSet<Message>();

  constructor(
    private readonly server: Upstream,
    readonly accounts: Accounts,
    private readonly cache: CredentialCache,
    readonly prompts: ConnectPrompts,
    /** Absent where people enter values, and do not sign in. */
    readonly connector?: Connector,
  ) {
    const definition = JSON.stringify(connectTool(accounts.server));
    this.connectTool = { name: CONNECT, definition, invite: (call) => prompts.describe(call, {}) };
  }

  get detected(): Upstream['detected'] {
    return this.server.detected;
  }

  send(call: Call): Promise<Message> {
    const { request, caller } = call;
    if (caller === NOBODY) return this.server.send(call);
    if (request.method === LISTEN) return listen(call, this.server, this.accounts.server);
    const need = this.prompts.answered(request);
    if (need) return this.resume(call, need);
    return this.forward(call).catch((error) => this.answerUnconnected(call, error, false));
  }

  personalValuesOf(caller: Caller): string[] {
    return Object.values(this.cache.peek(caller)?.personalValues ?? {});
  }

  isOwnAnswer(response: Message): boolean {
    return this.ownAnswers.has(response);
  }

  deliver(call: Call): Promise<void> {
    return this.server.deliver(call);
  }

  idle(): Promise<void> {
    return this.server.idle();
  }

  close(): Promise<void> {
    this.accounts.close();
    return this.server.close();
  }

  private forward(call: Call): Promise<Message> {
    const { request } = call;
    if (isConnect(request)) return this.connect(call);
    const response = this.server.send(call);
    return CACHEABLE_METHODS.has(request.method) ? response.then((reply) => asAdvertised(request, reply)) : response;
  }

  /** A host with an old list still calls the gateway's tool. A server's own tool of that name comes first. */
  private async connect(call: Call): Promise<Message> {
    const { result } = await this.server.send(sideCall(call, 'tools/list'));
    const isOwn = result?.get('tools')?.items.some((tool) => tool.get('name')?.string === CONNECT);
    return isOwn || result?.get('nextCursor')?.string ? this.server.send(call) : this.connected(call);
  }

  private connected({ request }: Call): Message {
    return textResult(
      request.id,
      `Your account at "${this.accounts.server}" is connected, and its tools are now listed.`,
    );
  }

  private async resume(answer: Call, need: Need): Promise<Message> {
    const call = await this.prompts.resume(answer, need);
    answer.record.unsent = !('request' in call);
    if (!('request' in call)) return this.own(call);
    // Rules let the gateway's tool through unchecked, so this call must not reach a server's tool of that name.
    if (isConnect(call.request)) return this.own(this.connected(call));
    return this.forward(call).catch((error) => this.answerUnconnected(call, error, true));
  }

  /** Answers a call that lacked a connection, or whose connection the server refused. Any other failure is thrown on. */
  private async answerUnconnected(call: Call, error: unknown, justConnected: boolean): Promise<Message> {
    const { accounts, prompts } = this;
    const { request, caller } = call;
    const challenge = challengeOf(error);
    if (!challenge && !isNotConnected(error)) throw error;
    // A list may be fetched on a call's behalf, and says nothing of the call itself.
    if (!isListMethod(request.method) && request.method !== 'server/discover') call.record.unsent = true;
    const connection = challenge && (await accounts.read(caller.key));
    const scopes = connection && challenge?.status === 403 ? challenge.scopes : undefined;

    // Asking for the same scopes again would get the same answer.
    const isNew = (scope: string) => !connection?.scopes.includes(scope);
    if (scopes && !(challenge?.error === 'insufficient_scope' && scopes.some(isNew))) return prompts.forbidden(call);
    const need = { replaces: connection?.id, scopes };
    const isLoop = justConnected && !scopes;
    const response =
      unconnectedResponse(accounts.server, request) ??
      (isLoop ? prompts.describe(call, need) : prompts.ask(call, need));
    return challenge ? response : this.own(response);
  }

  private own(response: Message): Message {
    this.ownAnswers.add(response);
    return response;
  }
}

/**
 * Makes a server's reply agree with what the gateway advertised before the caller connected: every list exists, and tools may change. Nothing is shared between callers, or
 * one who is not connected would be answered from the cache.
 */
function asAdvertised({ id, method }: Message, response: Message): Message {
  if (isListMethod(method) && response.errorCode === METHOD_NOT_FOUND) return listOf(id, method, []);
  const { json, result } = response;
  if (!result) return response;
  return response.edit((splice) => {
    const scope = result.get('cacheScope');
    if (scope?.string === 'public') splice.replace(scope, 'private');
    if (method === 'server/discover') splice.merge(json, ['result', 'capabilities', 'tools'], { listChanged: true });
  });
}
