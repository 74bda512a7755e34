import { Counter } from 'prom-client';
import type { Caller } from '../protocol/call.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { Upstream, UpstreamContext } from '../upstream/upstream.ts';
import { ConnectPrompts } from './connect/connect-prompt.ts';
import { PerUser } from './connect/per-user.ts';
import { CredentialCache } from './credential-cache.ts';
import { Credentialed } from './credentialed.ts';
import { Issuer } from './issuer/issuer.ts';
import type { Source } from './source.ts';
import { identitySource, type Signer } from './sources/identity.ts';
import { Accounts } from './sources/oauth/accounts.ts';
import { Connections } from './sources/oauth/connections.ts';
import { Connector } from './sources/oauth/connector.ts';
import { clientCredentialsSource, type ProviderToken, tokenExchangeSource } from './sources/token-grants.ts';

export interface CredentialParts {
  readonly state: State;
  readonly telemetry: Telemetry;
  readonly identityKeys: Signer;
  readonly signIn: { canSignIn(caller: Caller): boolean; providerToken: ProviderToken };
}

/** Gives each server the credential that its `auth` asks for. */
export class Credentials {
  private readonly listeners: ((server: string, caller: string) => void)[] = [];
  private readonly requests: Counter<'type' | 'outcome'>;

  constructor(
    private readonly parts: CredentialParts,
    readonly connections: Connections,
  ) {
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

  /** A server without `auth` keeps its bare transport. */
  wrap(transport: Upstream, context: UpstreamContext): Upstream {
    const { name, entry } = context;
    const { auth } = entry;
    if (!auth) return transport;
    const { identityKeys, signIn } = this.parts;
    const cacheOf = (source: Source) =>
      new CredentialCache(source, (outcome) => this.requests.inc({ type: auth.type, outcome }));
    const using = (source: Source) => new Credentialed(context, transport, cacheOf(source));

    if (auth.type === 'identity') return using(identitySource(auth, context, identityKeys));
    const issuer = new Issuer(auth, transport, context);
    if (auth.type === 'clientCredentials') return using(clientCredentialsSource(auth, issuer, context));
    if (auth.type === 'tokenExchange') {
      return using(tokenExchangeSource(auth, issuer, context, (caller) => signIn.providerToken(caller)));
    }

    const accounts = new Accounts(auth, issuer, this.connections, context);
    const cache = cacheOf(accounts);
    accounts.onChange((caller, removed) => {
      cache.forget(caller);
      if (removed) transport.release?.(caller);
      for (const listener of this.listeners) listener(name, caller);
    });
    return new PerUser(
      new Credentialed(context, transport, cache),
      accounts,
      new ConnectPrompts(accounts, cache, context, (caller) => signIn.canSignIn(caller)),
      new Connector(auth, issuer, accounts, context),
    );
  }
}

export async function openCredentials(parts: CredentialParts): Promise<Credentials> {
  const { state, telemetry } = parts;
  return new Credentials(parts, new Connections(state, await state.table('connection-changes'), telemetry.audit));
}
