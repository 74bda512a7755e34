import type { Json } from '../../json/json.ts';
import { type Call, type Caller, capabilitiesOf } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { ELICIT } from '../../protocol/input-requests.ts';
import type { Message } from '../../protocol/message.ts';
import { INTERACTIVE_METHODS } from '../../protocol/methods.ts';
import { inputRequired, refusalOf } from '../../protocol/results.ts';
import type { UpstreamContext } from '../../upstream/upstream.ts';
import type { CredentialCache } from '../credential-cache.ts';
import { addressesOf } from '../sources/oauth/urls.ts';
import type { Accounts, Need } from './accounts.ts';
import { CONNECT, textResult } from './connect-tool.ts';

const LINK = 'connect-link';
const LINK_MS = 60 * 60_000;
/** Hosts commonly give up on a request after a minute. */
const MAX_WAIT_MS = 50_000;
const POLL_MS = 250;
const STATE = 'portico/connect ';

/** What a link holds, sealed. It lets no one in: it only says whom it is for. */
export interface ConnectPrompt {
  readonly caller: string;
  readonly scopes: readonly string[];
}

/** Asks callers to connect an account: by URL elicitation where their host has it, and otherwise in words. */
export class ConnectPrompts {
  constructor(
    private readonly accounts: Accounts,
    private readonly cache: CredentialCache,
    private readonly context: UpstreamContext,
    private readonly canSignIn: (caller: Caller) => boolean,
  ) {}

  /** A round trip that the server began has a `requestState` of its own, which an input request of ours would displace. */
  ask(call: Call, need: Need): Message {
    const { id, method, isRetry } = call.request;
    const elicits = INTERACTIVE_METHODS.has(method) && !isRetry && capabilitiesOf(call).get('elicitation')?.get('url');
    if (!elicits || !this.canSignIn(call.caller)) return this.describe(call, need);
    const elicitation = { mode: 'url', url: this.linkFor(call.caller, need), message: this.accounts.wording(need) };
    return inputRequired(id, { [CONNECT]: { method: ELICIT, params: elicitation } }, STATE + JSON.stringify(need));
  }

  /** The link, as text that the model reads and can pass on. */
  describe({ request, caller, record }: Call, need: Need): Message {
    if (!isConnect(request)) record.errorKind = 'not_connected';
    if (!this.canSignIn(caller)) {
      const who = 'Only people who sign in to this gateway can connect one: ask its operator about auth.login.';
      return refusal(request, `The server "${this.context.name}" needs your own account. ${who}`);
    }
    const url = this.linkFor(caller, need);
    const text = `${this.accounts.wording(need)} Open this link in a browser, and then try again: ${url}`;
    return isConnect(request) ? textResult(request.id, text) : refusal(request, text, { url });
  }

  /** For a server that knows the account, and answers 403. */
  forbidden({ request }: Call): Message {
    const { name, publicUrl } = this.context;
    const advice = `Ask its owner for access, or connect again at ${addressesOf(publicUrl, name).page}`;
    return refusal(request, `The server "${name}" does not allow your account to do this. ${advice}`);
  }

  /** What the call needed, if this request answers an input request of `ask`. The gateway has checked its seal. */
  answered({ params }: Message): Need | undefined {
    const state = params?.get('requestState')?.string;
    return state?.startsWith(STATE) ? JSON.parse(state.slice(STATE.length)) : undefined;
  }

  /**
   * Accepting means only that the page was opened, so this waits for the person to finish there. Resolves with the
   * call as it first was, or with the response that ends it.
   */
  async resume(answer: Call, need: Need): Promise<Call | Message> {
    const params = answer.request.params as Json;
    const request = answer.request.edit((splice) =>
      splice.remove(params, 'requestState').remove(params, 'inputResponses'),
    );
    const call = { ...answer, request };
    const action = params.get('inputResponses')?.get(CONNECT)?.get('action')?.string;
    // Hosts dismiss what they cannot show, such as an http:// link, so this is not always the person's own answer.
    if (action === 'decline' || action === 'cancel') {
      const url = this.linkFor(call.caller, need);
      const dismissed = `The user, or their host, chose not to connect their account at "${this.context.name}".`;
      const text = `${dismissed} If they do want to, they can open this link and then try again: ${url}`;
      return refusal(request, text, { url });
    }
    if (action !== 'accept') return this.ask(call, need);
    const { entry, bounds } = this.context;
    const timeout = Math.min(MAX_WAIT_MS, (entry.timeout ?? bounds.silence) / 2);
    if (!(await this.connected(call, need, timeout))) return this.describe(call, need);
    // The event about the connection may not have reached this replica yet.
    this.cache.forget(call.caller.key);
    return call;
  }

  /** `undefined` when the link was altered, has expired, or was made for a server at another address. */
  open(link: string): ConnectPrompt | undefined {
    const opened = this.context.state.keys.open(LINK, this.accounts.binding, link);
    return opened && JSON.parse(opened.toString());
  }

  /** Whether the caller has a connection other than the one that was refused, or makes one within `ms`. */
  private async connected({ caller, cancellation }: Call, { replaces }: Need, ms: number): Promise<boolean> {
    const giveUpAt = performance.now() + ms;
    for (;;) {
      const id = (await this.accounts.read(caller.key))?.id;
      if (id !== undefined && id !== replaces) return true;
      if (performance.now() >= giveUpAt) return false;
      await cancellation.sleep(POLL_MS);
    }
  }

  private linkFor(caller: Caller, { scopes = [] }: Need): string {
    const { name, publicUrl, state } = this.context;
    const prompt: ConnectPrompt = { caller: caller.key, scopes };
    const link = state.keys.seal(LINK, this.accounts.binding, JSON.stringify(prompt), LINK_MS);
    return `${addressesOf(publicUrl, name).page}?link=${link}`;
  }
}

export function isConnect({ method, name }: Message): boolean {
  return method === 'tools/call' && name === CONNECT;
}

function refusal(request: Message, text: string, data?: object): Message {
  return refusalOf(request, new Fault('not_connected', text, { data }));
}
