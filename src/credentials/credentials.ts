import { Counter } from 'prom-client';
import { fillPerCaller, perCallerUses, personalNamesIn } from '../config/per-caller.ts';
import type { CredentialsEntry } from '../config/schema/credentials.ts';
import type { Caller } from '../protocol/call.ts';
import type { State } from '../state/state.ts';
import type { Table } from '../state/tables/table.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { Upstream, UpstreamContext } from '../upstream/upstream.ts';
import type { Accounts } from './connect/accounts.ts';
import { ConnectPrompts } from './connect/connect-prompt.ts';
import { type ConnectionChange, Connections, type Owner } from './connect/connections.ts';
import { PerUser } from './connect/per-user.ts';
import { CredentialCache } from './credential-cache.ts';
import { Credentialed } from './credentialed.ts';
import { Issuer } from './issuer/issuer.ts';
import type { Source } from './source.ts';
import { identitySource, type Signer } from './sources/identity.ts';
import { OAuthAccounts } from './sources/oauth/accounts.ts';
import { Connector } from './sources/oauth/connector.ts';
import { type Connection, OAUTH_CONNECTIONS } from './sources/oauth/records.ts';
import { PERSONAL_VALUES, type PersonalRecord, PersonalValues } from './sources/personal/personal-values.ts';
import { clientCredentialsSource, type ProviderToken, tokenExchangeSource } from './sources/token-grants.ts';

export interface CredentialParts {
  readonly state: State;
  readonly telemetry: Telemetry;
  readonly identityKeys: Signer;
  readonly signIn: { canSignIn(caller: Caller): boolean; providerToken: ProviderToken };
}

/** Gives each server the credential that its `auth` and its personal values ask for. */
export class Credentials {
  private readonly listeners: ((server: string, caller: string) => void)[] = [];
  private readonly requests: Counter<'type' | 'outcome'>;
  private readonly connections: Connections<Connection>;
  private readonly personal: Connections<PersonalRecord>;

  constructor(
    private readonly parts: CredentialParts,
    changes: Table<ConnectionChange>,
  ) {
    this.connections = new Connections(OAUTH_CONNECTIONS, parts.state, changes, parts.telemetry.audit);
    this.personal = new Connections(PERSONAL_VALUES, parts.state, changes, parts.telemetry.audit);
    this.requests = new Counter({
      name: 'portico_credential_requests_total',
      help: 'Times that a replica had to sign, fetch or read a credential for a server.',
      labelNames: ['type', 'outcome'],
      registers: [parts.telemetry.registry],
    });
  }

  /** Runs on every replica when someone's connection changes, which outdates what the server told them. */
  onChange(listener: (server: string, caller: string) => void): void {
    this.listeners.push(listener);
  }

  /** Deletes the tokens and personal values of the people who match. */
  async removeWhere(matches: (owner: Owner) => boolean): Promise<void> {
    await Promise.all([this.connections.removeWhere(matches), this.personal.removeWhere(matches)]);
  }

  /** Opens a server's transport, and wraps it in what gives its calls their credentials, if they need any. */
  open(context: UpstreamContext, openTransport: (context: UpstreamContext) => Upstream) {
    const { entry } = context;
    const { auth } = entry;
    const personal = perCallerUses(entry).personal.length > 0 ? new PersonalValues(this.personal, context) : undefined;
    const { source, connector } = auth ? this.sourceFor(auth, context, { send: (call) => transport.send(call) }) : {};
    const common = Object.entries(entry.headers).filter(([, text]) => personalNamesIn(text).length === 0);
    const transport: Upstream = openTransport({
      ...context,
      entry: { ...entry, headers: Object.fromEntries(common.map(([name, text]) => [name, fillPerCaller(text, {})])) },
      personalHeaders: Object.keys(entry.headers).filter((name) => !common.some(([each]) => each === name)),
      identifiesCallers: [source, personal].some((each) => each && each.shows !== 'gateway'),
    });

    const type = auth?.type ?? '';
    if (source instanceof OAuthAccounts) {
      source.onChange((caller, current) => current === undefined && transport.release?.(caller));
      return { transport, upstream: this.perUser(type, source, transport, context, connector) };
    }
    const upstream = source ? new Credentialed(context, transport, this.cacheOf(type, source)) : transport;
    if (!personal) return { transport, upstream };
    personal.onChange((caller, current) => transport.release?.(caller, current));
    return { transport, upstream: this.perUser('personal', personal, upstream, context) };
  }

  private sourceFor(
    auth: CredentialsEntry,
    context: UpstreamContext,
    server: Pick<Upstream, 'send'>,
  ): { source: Source; connector?: Connector } {
    const { identityKeys, signIn } = this.parts;
    if (auth.type === 'identity') return { source: identitySource(auth, context, identityKeys) };
    const issuer = new Issuer(auth, server, context);
    if (auth.type === 'clientCredentials') return { source: clientCredentialsSource(auth, issuer, context) };
    if (auth.type === 'tokenExchange')
      return { source: tokenExchangeSource(auth, issuer, context, (caller) => signIn.providerToken(caller)) };
    const source = new OAuthAccounts(auth, issuer, this.connections, context);
    return { source, connector: new Connector(auth, issuer, source, context) };
  }

  private perUser(
    type: string,
    accounts: Accounts,
    upstream: Upstream,
    context: UpstreamContext,
    connector?: Connector,
  ) {
    const cache = this.cacheOf(type, accounts);
    accounts.onChange((caller) => {
      cache.forget(caller);
      for (const listener of this.listeners) listener(context.name, caller);
    });
    const prompts = new ConnectPrompts(accounts, cache, context, (caller) => this.parts.signIn.canSignIn(caller));
    return new PerUser(new Credentialed(context, upstream, cache), accounts, cache, prompts, connector);
  }

  private cacheOf(type: string, source: Source): CredentialCache {
    return new CredentialCache(source, (outcome) => this.requests.inc({ type, outcome }));
  }
}

export async function openCredentials(parts: CredentialParts): Promise<Credentials> {
  return new Credentials(parts, await parts.state.table('connection-changes'));
}
