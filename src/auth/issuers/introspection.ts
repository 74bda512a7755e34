import type { IntrospectionEntry } from '../../config/schema/auth.ts';
import type { Outbound } from '../../net/outbound.ts';
import type { Claims } from '../caller.ts';
import { fetchObject, type IssuerEndpoint, locate } from './issuer-endpoints.ts';

/** Asks one issuer about its opaque tokens (RFC 7662). */
export class Introspection {
  private endpoint: Promise<IssuerEndpoint> | undefined;

  constructor(
    private readonly issuer: string,
    readonly entry: IntrospectionEntry,
    private readonly outbound: Outbound,
  ) {}

  /** The claims of an active token. It throws when the issuer gives no answer. */
  async ask(token: string): Promise<Claims | undefined> {
    const { url, clientId, clientSecret } = this.entry;
    // RFC 6749 §2.3.1: both parts are form-encoded first.
    const credentials = btoa(`${encodeURIComponent(clientId)}:${encodeURIComponent(clientSecret)}`);
    try {
      this.endpoint ??= locate(this.issuer, 'introspection_endpoint', url, this.outbound);
      const { active, ...claims } = await fetchObject(await this.endpoint, {
        method: 'POST',
        headers: { authorization: `Basic ${credentials}` },
        body: new URLSearchParams({ token, token_type_hint: 'access_token' }),
      });
      if (typeof active !== 'boolean') throw new Error(`${this.issuer} did not say whether the token is active.`);
      return active && (claims.iss ?? this.issuer) === this.issuer ? claims : undefined;
    } catch (error) {
      this.endpoint = undefined;
      throw error;
    }
  }
}
