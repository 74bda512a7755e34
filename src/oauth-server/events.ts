import { Counter } from 'prom-client';
import type { TokenHolder } from '../auth/revocations/revocation.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';

type SignInEvent =
  | 'signin.succeeded'
  | 'signin.refused'
  | 'consent.denied'
  | 'client.registered'
  | 'grant.created'
  | 'grant.ended'
  | 'token.issued'
  | 'token.refused';

/** Audits and counts what the authorization server does. */
export class Events {
  private readonly counter: Counter<'event'>;

  constructor(private readonly telemetry: Telemetry) {
    this.counter = new Counter({
      name: 'portico_sign_in_events_total',
      help: 'Sign-ins, grants and tokens of the built-in authorization server, by audit event.',
      labelNames: ['event'],
      registers: [telemetry.registry],
    });
  }

  record(event: SignInEvent, who: Partial<TokenHolder>, fields: Record<string, unknown> = {}): void {
    const { issuer, subject, email, client } = who;
    this.counter.inc({ event });
    this.telemetry.audit.event(event, { issuer, subject, email, client, ...fields });
  }
}
