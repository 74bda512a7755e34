import { texts } from '../../auth/caller.ts';
import type { TokenHolder } from '../../auth/revocations/revocation.ts';
import { digest } from '../../runtime/digest.ts';
import type { Client } from '../clients/client.ts';
import type { Parameters } from '../endpoints/parameters.ts';
import { type Identity, NotAdmitted } from '../login/identity.ts';
import { OAuthError } from '../oauth-error.ts';
import { grantable, scopesIn } from '../scopes.ts';
import type { Services } from '../services.ts';
import { readCode } from './authorization-code.ts';
import type { Grant } from './grant-record.ts';
import { holderOf, refreshToken } from './grants.ts';
import { audienceOf } from './resource.ts';

/** RFC 7636 §4.1. */
const VERIFIER = /^[\w.~-]{43,128}$/;

/** What each grant type does, once the client is authenticated. */
export class GrantTypes {
  constructor(private readonly services: Services) {}

  async byCode(client: Client, params: Parameters) {
    const code = readCode(this.services.state.keys, client.id, params.required('code'));
    const grant = code && (await this.services.grants.find(code.grantId));
    if (!code || !grant) throw invalid('The code is not valid, or has expired.');
    const [verifier = '', redirectUri] = [params.optional('code_verifier'), params.optional('redirect_uri')];
    if (!VERIFIER.test(verifier) || digest(verifier) !== code.codeChallenge) {
      throw invalid('The code_verifier does not match the code_challenge.');
    }
    // OAuth 2.1 §4.1.3 lets a client that uses PKCE leave it out.
    if (redirectUri !== undefined && !code.wasSentTo(redirectUri)) {
      throw invalid('The redirect_uri is not that of the authorization request.');
    }
    return this.advance(grant, 0, client, params, async () => grant.person);
  }

  async byRefreshToken(client: Client, params: Parameters) {
    const { grants, logins, admission } = this.services;
    const found = await grants.findByToken(params.required('refresh_token'));
    if (found?.grant.client !== client.id) throw invalid('The refresh token is not valid. Sign in again.');
    const { grant, generation } = found;
    return this.advance(grant, generation, client, params, async () => {
      if (grant.person.issuer !== admission.issuer) throw new NotAdmitted('Sign-in has moved to another provider.');
      return logins ? logins.confirm(grant.person) : grant.person;
    });
  }

  async byClientCredentials(client: Client, params: Parameters) {
    const { auth, publicUrl } = this.services.config;
    if (!client.machine)
      throw new OAuthError('unauthorized_client', 'Only a client with machine: true gets tokens of its own.');
    const allowed = client.scopes ?? auth.scopes;
    const wanted = scopesIn(params.all('scope'), allowed);
    const scopes = wanted.filter((scope) => allowed.includes(scope));
    if (scopes.length === 0 && wanted.length > 0)
      throw new OAuthError('invalid_scope', 'The client has no such scope.');
    const machine = { issuer: publicUrl, subject: client.id, client: client.id };
    if (this.services.admission.isRevoked(machine))
      throw new OAuthError('invalid_client', 'The client is revoked.', 401);
    return this.issue(machine, client, audienceOf(publicUrl, params.all('resource')), scopes, params);
  }

  async byAssertion(client: Client, params: Parameters) {
    const { assertions, admission, config } = this.services;
    const { person, resource, scope } = await assertions.verify(params.required('assertion'), client.id);
    const holder = { ...person, client: client.id };
    if (admission.isRevoked(holder)) throw invalid('The client is revoked.');
    const asserted = scopesIn(texts(scope), config.auth.scopes);
    const wanted = scopesIn(params.all('scope'), asserted).filter((name) => asserted.includes(name));
    const audience = audienceOf(
      config.publicUrl,
      params.all('resource'),
      audienceOf(config.publicUrl, texts(resource)),
    );
    return this.issue(holder, client, audience, grantable(wanted, person, client, config.auth), params);
  }

  /** RFC 7009 §2.2: a token that is unknown, or another client's, is no error. */
  async revoke(client: string, token: string): Promise<void> {
    const { grants, auth, throttle } = this.services;
    const grant = (await grants.findByToken(token))?.grant;
    if (grant?.client === client) return grants.end(grant, 'The client revoked it.');
    const claims = await auth.tokens.verify(token);
    if (claims?.client_id !== client) return;
    await throttle.caller('revocations', { issuer: String(claims.idp ?? claims.iss), subject: claims.sub as string });
    const expiresAt = new Date((claims.exp as number) * 1000 + 60_000).toISOString();
    await auth.revocations.add({ tokenId: claims.jti as string, expiresAt });
  }

  /** Trades a code or a refresh token for the next. Nothing is spent until all that can fail has passed. */
  private async advance(grant: Grant, spent: number, client: Client, params: Parameters, who: () => Promise<Identity>) {
    const { grants, admission, config } = this.services;
    const end = async (reason: string) => {
      await grants.end(grant, reason);
      return invalid(reason);
    };
    const reuse = `The ${spent === 0 ? 'code' : 'refresh token'} was used before, so its grant is revoked. Sign in again.`;
    if (!grants.accepts(grant, spent)) throw await end(reuse);
    if (admission.isRevoked(holderOf(grant))) throw await end('Access has been revoked.');
    const audience = audienceOf(config.publicUrl, params.all('resource'), grant.resource);
    const wanted = scopesIn(params.all('scope'), grant.scopes);
    if (wanted.some((scope) => !grant.scopes.includes(scope))) {
      throw new OAuthError('invalid_scope', 'A refresh cannot add scopes. Send the person to authorize them.');
    }

    const person = await who().catch(async (error) => {
      throw error instanceof NotAdmitted ? await end(error.message) : error;
    });
    const holder = holderOf({ ...grant, person });
    const scopes = grantable(wanted, person, client, config.auth);
    const token = await this.sign(holder, client, audience, scopes);
    const next = await grants.spend(grant.id, spent, { person, clientName: client.name });
    if (!next) throw await end(reuse);
    const response = this.respond(token, holder, audience, scopes, params);
    // An empty scope is not valid syntax. It is sent only to say that none of those asked for was granted.
    const scope = wanted.length > 0 ? response.scope : undefined;
    return { ...response, scope, refresh_token: refreshToken(next, next.generation) };
  }

  private async issue(holder: TokenHolder, client: Client, audience: string, scopes: string[], params: Parameters) {
    return this.respond(await this.sign(holder, client, audience, scopes), holder, audience, scopes, params);
  }

  private async sign(holder: TokenHolder, client: Client, audience: string, scopes: string[]): Promise<string> {
    const { auth, config } = this.services;
    const { issuer, subject, email, aliases, claims: { sid, ...described } = {} } = holder;
    const ttlMs = config.auth.lifetimes.accessToken;
    const idp = issuer === config.publicUrl ? undefined : issuer;
    const claims = {
      ...(await auth.storedClaims.fit(described, ttlMs)),
      sid,
      email,
      aliases,
      idp,
      client_name: client.name,
    };
    return auth.tokens.issue({ subject, audience, scopes, ttlMs, client: client.id, claims });
  }

  private respond(token: string, holder: TokenHolder, resource: string, scopes: string[], params: Parameters) {
    const { config, events } = this.services;
    const [grantType, grant] = [params.required('grant_type'), holder.claims?.sid];
    events.record('token.issued', holder, { grantType, grant, resource, scopes });
    const seconds = Math.ceil(config.auth.lifetimes.accessToken / 1000);
    return { access_token: token, token_type: 'Bearer', expires_in: seconds, scope: scopes.join(' ') };
  }
}

function invalid(description: string): OAuthError {
  return new OAuthError('invalid_grant', description);
}
