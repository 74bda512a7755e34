import { callerKey } from '../../auth/caller.ts';
import type { TokenHolder } from '../../auth/revocations/revocation.ts';
import type { LoginEntry } from '../../config/schema/sign-in.ts';
import { Fault, unavailable } from '../../protocol/errors.ts';
import { lazy } from '../../runtime/lazy.ts';
import { RefreshableRecords } from '../../state/refreshable-records.ts';
import type { SignInParts } from '../parts.ts';
import { PATHS } from '../paths.ts';
import type { Admission } from './admission.ts';
import { type Identity, identityOf, NotAdmitted } from './identity.ts';
import type { LoginChecks, LoginProvider, ProviderTokens } from './provider.ts';

const PREFIX = 'login:';
/** A token that is handed on must outlive its next use. */
const MARGIN_MS = 60_000;
const ENDED = 'Your sign-in at the provider has ended. Sign in again.';

/** A person's tokens at the provider. All of their grants share them. */
interface Login extends ProviderTokens {
  /** As of their last sign-in with a browser. */
  readonly person: Identity;
  readonly savedAt: number;
}

/** Signs people in at the provider, and asks it again whenever one of their hosts refreshes. */
export class Logins {
  private readonly records: RefreshableRecords<Login>;
  private readonly provider: () => Promise<LoginProvider>;

  constructor(
    private readonly entry: LoginEntry,
    private readonly parts: SignInParts,
    private readonly admission: Admission,
  ) {
    const { config, state, outbound } = parts;
    this.records = new RefreshableRecords(state, { ttlMs: config.auth.lifetimes.grant });
    this.provider = lazy(async () => {
      const { LoginProvider } = await import('./provider.ts');
      return LoginProvider.connect(entry, config.publicUrl + PATHS.callback, outbound.guarded([entry.issuer]));
    });
  }

  authorizationUrl(checks: LoginChecks): Promise<string> {
    return this.ask((provider) => provider.authorizationUrl(checks));
  }

  /** Reads the provider's answer. Throws `NotAdmitted`. */
  async complete(query: string, checks: LoginChecks): Promise<Identity> {
    const tokens = await this.ask((provider) => provider.redeem(query, checks));
    const person = await this.identify(tokens);
    // Google sends a refresh token only the first time.
    const refreshToken = tokens.refreshToken ?? (await this.records.read(keyOf(person)))?.refreshToken;
    if (!refreshToken && tokens.expiresAt) {
      this.parts.telemetry.log.warn('The login provider sent no refresh token, so this sign-in ends with its token.');
    }
    await this.records.save(keyOf(person), { ...tokens, refreshToken, person, savedAt: Date.now() });
    return person;
  }

  /** The person as the provider describes them now. Throws `NotAdmitted`. */
  async confirm(person: Identity): Promise<Identity> {
    const seen = await this.records.read(keyOf(person));
    const login = await this.fresh(person, (now) =>
      now.refreshToken ? now.savedAt === seen?.savedAt : expires(now, 0),
    );
    if (!login) throw new NotAdmitted(ENDED, person);
    const current = await this.identify(login);
    if (current.subject !== person.subject) throw new NotAdmitted(ENDED, person);
    return current;
  }

  async lastSeen(person: TokenHolder): Promise<Identity | undefined> {
    return (await this.records.read(keyOf(person)))?.person;
  }

  async accessToken(person: TokenHolder): Promise<string | undefined> {
    return (await this.fresh(person, (login) => expires(login, login.refreshToken ? MARGIN_MS : 0)))?.accessToken;
  }

  async deleteWhere(matches: (holder: TokenHolder) => boolean): Promise<void> {
    const { vault } = this.parts.state;
    for await (const key of vault.keys(PREFIX)) {
      const login = await this.records.read(key);
      if (login && matches(login.person)) await vault.delete(key);
    }
  }

  private fresh(person: TokenHolder, isStale: (login: Login) => boolean): Promise<Login | undefined> {
    return this.records.fresh(keyOf(person), isStale, async ({ refreshToken, ...login }) => {
      if (!refreshToken) return undefined;
      const tokens = await this.ask((provider) => provider.refresh({ ...login, refreshToken }));
      return tokens && { ...tokens, person: login.person, savedAt: Date.now() };
    });
  }

  private async identify(tokens: ProviderTokens): Promise<Identity> {
    const claims = await this.ask((provider) => provider.claims(tokens));
    if (!claims) throw new NotAdmitted(ENDED);
    return this.admission.admit(identityOf(claims, this.entry), this.entry.allow);
  }

  private async ask<T>(question: (provider: LoginProvider) => Promise<T>): Promise<T> {
    try {
      return await question(await this.provider());
    } catch (error) {
      if (error instanceof NotAdmitted || error instanceof Fault) throw error;
      const advice = "Try again. If it goes on, the gateway's log tells your administrator why.";
      throw unavailable(`The sign-in provider gave no usable answer. ${advice}`, withoutTokens(error), 5);
    }
  }
}

function keyOf({ issuer, subject }: TokenHolder): string {
  return PREFIX + callerKey(issuer, subject);
}

function expires({ expiresAt }: Login, withinMs: number): boolean {
  return expiresAt !== undefined && expiresAt - withinMs <= Date.now();
}

/** openid-client attaches the provider's whole reply to an error, and the log must not get its tokens. */
function withoutTokens(failure: unknown): Error {
  const { message, cause, error, error_description } = failure as Error & Record<string, unknown>;
  const reasons = [message, cause instanceof Error && cause.message, error, error_description];
  return new Error(reasons.filter((reason) => typeof reason === 'string').join(': '));
}
