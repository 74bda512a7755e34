import type { OAuthEntry } from '../../../config/schema/credentials.ts';
import type { IssuerMetadata } from '../../../net/discovery.ts';
import { randomId } from '../../../state/keys.ts';
import type { UpstreamContext } from '../../../upstream/upstream.ts';
import type { Owner } from '../../connect/connections.ts';
import type { IssuerClient } from '../../issuer/client-authentication.ts';
import type { Issuer, IssuerSettings } from '../../issuer/issuer.ts';
import { type OAuthAccounts, tokenFields } from './accounts.ts';
import { type Attempt, attemptRecord } from './records.ts';
import { registeredClient } from './registration.ts';
import { addressesOf } from './urls.ts';

const ATTEMPT_MS = 10 * 60_000;
const OFFLINE = 'offline_access';
const KEPT_METADATA = [
  'authorization_endpoint',
  'authorization_response_iss_parameter_supported',
  'revocation_endpoint',
  'token_endpoint',
  'token_endpoint_auth_methods_supported',
];

type Person = Owner & { readonly key: string };

export interface ConnectPlan extends IssuerSettings {
  /** Absent when the gateway has to register. */
  readonly clientId: string | undefined;
}

/** The gateway as an OAuth client of one server: takes a person to its issuer and back. */
export class Connector {
  private readonly addresses: ReturnType<typeof addressesOf>;

  constructor(
    readonly auth: OAuthEntry,
    private readonly issuer: Issuer,
    private readonly accounts: OAuthAccounts,
    private readonly context: UpstreamContext,
  ) {
    this.addresses = addressesOf(context.publicUrl, context.name);
  }

  /** Finds out how people would connect, and throws if they could not. It registers nothing. */
  async plan(): Promise<ConnectPlan> {
    const settings = await this.issuer.discover();
    const { metadata } = settings;
    const lacks = (what: string) => new Error(`The issuer ${metadata.issuer} ${what}.`);
    if (!this.auth.assumePkce && ![metadata.code_challenge_methods_supported].flat().includes('S256')) {
      throw lacks('does not offer PKCE with S256. If it has that and does not say so, set auth.assumePkce');
    }
    if (!this.mayVisit(metadata)) throw lacks('has no authorization endpoint on HTTPS');
    const clientId = this.auth.clientId ?? this.documentFor(metadata);
    if (!clientId && !metadata.registration_endpoint) {
      throw lacks(`registers no clients. Register ${this.addresses.callback} there, and set auth.clientId`);
    }
    return { ...settings, clientId };
  }

  /** Resolves with where to send the person. `needed` are the scopes that a refused call asked for. */
  async begin(person: Person, needed: readonly string[]): Promise<URL> {
    const { vault } = this.context.state;
    const { metadata, resource, scopes: basic, clientId } = await this.plan();
    const earlier = await this.accounts.read(person.key);
    const kept = earlier?.metadata.issuer === metadata.issuer ? earlier.scopes : [];
    const scopes = [...new Set([...basic, ...kept, ...needed])];
    // An issuer that has forgotten a client says so only to the person, who then comes back to try again.
    const unfinished = await this.attemptOf(person);
    const client: IssuerClient = clientId
      ? { id: clientId }
      : await registeredClient(metadata, unfinished?.client.id, this.issuer.fetch, this.context);

    const checks = { state: randomId(), verifier: randomId() + randomId() };
    const attempt = { ...checks, metadata: essentialsOf(metadata), client, resource, scopes };
    await vault.put(this.keyOf(person), JSON.stringify(attempt), ATTEMPT_MS);
    // Alone, it would replace the issuer's default scopes. OpenID Connect Core §11 ties it to the prompt.
    const offline = scopes.length > 0 && [metadata.scopes_supported].flat().includes(OFFLINE);
    return (await this.accounts.endpointOf(attempt)).authorizationUrl(attempt, {
      scope: [...new Set(offline ? [...scopes, OFFLINE] : scopes)].join(' '),
      prompt: offline ? 'consent' : undefined,
      ...this.auth.parameters,
      resource,
      redirect_uri: this.addresses.callback,
    });
  }

  /** Reads the issuer's answer. `false`: it answers no attempt that this person has open. */
  async complete(person: Person, query: string): Promise<boolean> {
    const callback = new URL(`${this.addresses.callback}?${query}`);
    const attempt = await this.attemptOf(person);
    if (!attempt || attempt.state !== callback.searchParams.get('state')) return false;
    if (!(await this.context.state.vault.take(this.keyOf(person)))) return false;

    const { metadata, client, resource, scopes } = attempt;
    const tokens = await (await this.accounts.endpointOf(attempt)).redeem(callback, attempt, { resource });
    const owner = { issuer: person.issuer, subject: person.subject, email: person.email, aliases: person.aliases };
    const made = { id: randomId(), owner, server: this.context.name, connectedAt: Date.now() };
    await this.accounts.add(person.key, { ...made, metadata, client, resource, scopes, ...tokenFields(tokens) });
    return true;
  }

  /** An issuer fetches only documents that are on HTTPS. */
  private documentFor(metadata: IssuerMetadata): string | undefined {
    if (metadata.client_id_metadata_document_supported !== true) return undefined;
    const { document } = this.addresses;
    return this.auth.clientMetadataUrl ?? (document.startsWith('https:') ? document : undefined);
  }

  /** An issuer that is on plain HTTP has already been allowed, or its metadata would not be here. */
  private mayVisit({ issuer, authorization_endpoint: endpoint }: IssuerMetadata): boolean {
    return ['https:', new URL(issuer).protocol].includes(URL.parse(String(endpoint))?.protocol ?? '');
  }

  private attemptOf(person: Person): Promise<Attempt | undefined> {
    return this.context.state.vault.read(this.keyOf(person), attemptRecord);
  }

  private keyOf(person: Person): string {
    return `connecting:${this.context.name}:${this.issuer.binding}:${person.key}`;
  }
}

/** Each connection has a copy, so it holds only what is used. */
function essentialsOf(metadata: IssuerMetadata): IssuerMetadata {
  return { issuer: metadata.issuer, ...Object.fromEntries(KEPT_METADATA.map((field) => [field, metadata[field]])) };
}
