import type { TokenHolder } from '../../auth/revocations/revocation.ts';
import type { RevocationList } from '../../auth/revocations/revocation-list.ts';
import type { Config } from '../../config/schema/config.ts';
import type { People } from '../../config/schema/sign-in.ts';
import { type Identity, isAmong, NotAdmitted } from './identity.ts';

const NO_VERIFIED_ADDRESS =
  ' It has no verified e-mail address. If the provider never marks addresses as verified, your administrator can set auth.login.trustEmail.';

/** Decides whether someone whom a provider has identified may use the gateway. */
export class Admission {
  constructor(
    private readonly config: Pick<Config, 'auth' | 'publicUrl'>,
    private readonly revocations: RevocationList,
  ) {}

  /** The issuer of those who sign in with a browser. */
  get issuer(): string {
    return this.config.auth.login?.issuer ?? this.config.publicUrl;
  }

  /** Returns `identity`, or throws `NotAdmitted`. */
  admit(identity: Identity, allow: People = { everyone: true }): Identity {
    const reason = this.objection(identity, allow);
    if (reason) throw new NotAdmitted(reason, identity);
    return identity;
  }

  isRevoked(holder: TokenHolder): boolean {
    return this.revocations.matches(this.asInToken(holder));
  }

  /** A revocation that is narrowed to an issuer may name the provider or the gateway. */
  asInToken(holder: TokenHolder): TokenHolder {
    return { ...holder, claims: { ...holder.claims, iss: this.config.publicUrl } };
  }

  private objection(identity: Identity, allow: People): string | undefined {
    const { auth } = this.config;
    const who = identity.email ?? 'This account';
    if (!isAmong(allow, identity)) {
      const hint = !identity.email && (allow.domains || allow.emails) ? NO_VERIFIED_ADDRESS : '';
      return `${who} may not use this gateway.${hint} Use another account, or ask your administrator for access.`;
    }
    if (this.isRevoked(identity)) return `${who} has had its access revoked. Ask your administrator.`;
    if (Object.hasOwn(auth.clients, identity.subject)) {
      return `${who} has the same id as one of the gateway's clients. Ask your administrator to rename that client.`;
    }
    return undefined;
  }
}
