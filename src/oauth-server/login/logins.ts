import type { Claims } from '../../auth/caller.ts';
import type { TokenHolder } from '../../auth/revocations/revocation.ts';
import type { LoginEntry } from '../../config/schema/sign-in.ts';
import { callerKey } from '../../protocol/call.ts';
import { Fault, unavailable } from '../../protocol/errors.ts';
import { lazy } from '../../runtime/lazy.ts';
import { SingleFlight } from '../../runtime/single-flight.ts';
import { RefreshableRecords } from '../../state/refreshable-records.ts';
import type { SignInParts } from '../parts.ts';
import { PATHS } from '../paths.ts';
import type { Admission } from './admission.ts';
import { type Identity, identityOf, NotAdmitted } from './identity.ts';
import {
  currentClaims,
  hasExpiredIdToken,
  identifyingClaims,
  type Login,
  loginRecord,
  userInfoClaimsOf,
} from './login-record.ts';
import type { LoginChecks, LoginProvider } from './provider.ts';
import { ProviderError, withoutTokens } from './provider-error.ts';

const PREFIX = 'login:';
/** A token that is handed on must outlive its next use. */
const MARGIN_MS = 60_000;
const ENDED = 'Your sign-in at the provider has ended. Sign in again.';

/** Signs people in at the provider, and asks it again whenever one of their hosts refreshes. */
export class Logins {
  private readonly records: RefreshableRecords<Login>;
  /** The same records, for changes that are no refresh, so that no refresh takes one's result for its own. */
  private readonly updates: RefreshableRecords<Login>;
  private readonly provider: () => Promise<LoginProvider>;
  private readonly userInfos = new SingleFlight<Claims | undefined>();

  constructor(
    private readonly entry: LoginEntry,
    private readonly parts: SignInParts,
    private readonly admission: Admission,
  ) {
    const { config, state, outbound } = parts;
    const options = { schema: loginRecord, ttlMs: config.auth.lifetimes.grant };
    this.records = new RefreshableRecords(state, options);
    this.updates = new RefreshableRecords(state, options);
    this.provider = lazy(async () => {
      const { LoginProvider } = await import('./provider.ts');
      return LoginProvider.connect(entry, config.publicUrl + PATHS.callback, outbound.guarded([entry.issuer]));
    });
  }

  authorizationUrl(checks: LoginChecks, anotherAccount: boolean): Promise<string> {
    return this.ask((provider) => provider.authorizationUrl(checks, anotherAccount));
  }

  /** Reads the provider's answer. Throws `NotAdmitted`. */
  async complete(query: string, checks: LoginChecks): Promise<Identity> {
    const tokens = await this.ask((provider) => provider.redeem(query, checks));
    const named = tokens.idClaims && identityOf(identifyingClaims(tokens.idClaims), this.entry);
    const earlier = named && (await this.records.read(keyOf(named)));
    const userInfo = await this.userInfo({ ...tokens, userInfoClaims: earlier?.userInfoClaims });
    const person = identityOf(currentClaims(tokens, userInfo), this.entry);
    const userInfoClaims = userInfo ? Object.keys(userInfo) : (earlier?.userInfoClaims ?? []);
    await this.update(person, userInfoClaims);
    this.admission.admit(person, this.entry.allow);

    // Google sends a refresh token only the first time.
    const refreshToken = tokens.refreshToken ?? (await this.records.read(keyOf(person)))?.refreshToken;
    if (!refreshToken && tokens.expiresAt) {
      this.parts.telemetry.log.warn('The login provider sent no refresh token, so this sign-in ends with its token.');
    }
    await this.records.save(keyOf(person), { ...tokens, refreshToken, person, userInfoClaims, savedAt: Date.now() });
    return person;
  }

  /** The person as the provider describes them now. Throws `NotAdmitted`. */
  async confirm(person: Identity): Promise<Identity> {
    const seen = await this.records.read(keyOf(person));
    const stored = await this.fresh(person, (now) =>
      now.refreshToken ? now.savedAt === seen?.savedAt : expires(now, 0),
    );
    if (!stored) throw new NotAdmitted(ENDED, person);
    if (stored.invalid) throw noUsableAnswer(stored.invalid);
    const login: Login = stored.refreshToken ? stored : { ...stored, idToken: 'old' };
    const userInfo = await this.userInfo(login);
    const claims = currentClaims(login, userInfo);
    const current = identityOf(claims, this.entry);
    if (current.subject !== person.subject) throw new NotAdmitted(ENDED, person);
    if (hasExpiredIdToken(login)) {
      const confirmed = identityOf({ ...identifyingClaims(claims), ...userInfo }, this.entry);
      if (!isSame(confirmed.claims, current.claims)) throw this.unconfirmed(person);
    }
    await this.update(current, [...new Set([...userInfoClaimsOf(login), ...Object.keys(userInfo ?? {})])]);
    return this.admission.admit(current, this.entry.allow);
  }

  async lastSeen(person: TokenHolder): Promise<Identity | undefined> {
    return (await this.records.read(keyOf(person)))?.person;
  }

  async accessToken(person: TokenHolder): Promise<string | undefined> {
    return (await this.fresh(person, (login) => expires(login, login.refreshToken ? MARGIN_MS : 0)))?.accessToken;
  }

  /** `before` runs first for each person, so that a clean-up that fails half-way can be repeated. */
  async deleteWhere(matches: (holder: TokenHolder) => boolean, before: (person: Identity) => Promise<void>) {
    const { vault } = this.parts.state;
    for await (const key of vault.keys(PREFIX)) {
      const login = await this.records.read(key);
      if (!login || !matches({ ...login.person, claims: { unverified_email: login.idClaims?.email } })) continue;
      await before(login.person);
      await vault.delete(key);
    }
  }

  private fresh(person: TokenHolder, isStale: (login: Login) => boolean): Promise<Login | undefined> {
    return this.records.fresh(keyOf(person), isStale, async (login) => {
      const { refreshToken, person, userInfoClaims } = login;
      const tokens = refreshToken ? await this.ask((provider) => provider.refresh(login, refreshToken)) : undefined;
      return tokens && { ...tokens, person, userInfoClaims, savedAt: Date.now() };
    });
  }

  /** Records the newest description of a person who has a login. It takes the refresh's lock, so as not to undo one. */
  private async update(person: Identity, userInfoClaims: readonly string[]): Promise<void> {
    const differs = (login: Login) => !isSame([login.person, login.userInfoClaims], [person, userInfoClaims]);
    await this.updates.fresh(keyOf(person), differs, async (login) => ({ ...login, person, userInfoClaims }));
  }

  /** Hosts that refresh together share one answer, because providers limit this endpoint for each person. */
  private userInfo(login: Omit<Login, 'person' | 'savedAt'>): Promise<Claims | undefined> {
    const { accessToken, refreshToken, idToken, idClaims = {}, userInfoClaims } = login;
    return this.ask((provider) =>
      this.userInfos
        .run(accessToken, () => provider.userInfo(login))
        .catch((error) => {
          if (!(error instanceof ProviderError)) throw error;
          const idTokenSuffices = idToken === 'current' && userInfoClaims?.every((name) => name in idClaims);
          if (error.status === 429 && idTokenSuffices) return undefined;
          // A token that the provider has just issued is refused through its fault, not because the person has left.
          if (error.status === 401 && !refreshToken && idToken === 'old') throw new NotAdmitted(ENDED);
          throw new Error(
            `UserInfo failed. ${error.message}. If the ID token has every claim, set auth.login.userinfo to false.`,
          );
        }),
    );
  }

  private unconfirmed(person: Identity): NotAdmitted {
    this.parts.telemetry.log.warn(
      'The login provider sends no ID token on refresh, and UserInfo lacks some of its claims, so a sign-in ends with its ID token. Add the groups, roles and auth.login.claims to UserInfo.',
    );
    return new NotAdmitted(ENDED, person);
  }

  private async ask<T>(request: (provider: LoginProvider) => Promise<T>): Promise<T> {
    try {
      return await request(await this.provider());
    } catch (error) {
      throw error instanceof NotAdmitted || error instanceof Fault ? error : noUsableAnswer(withoutTokens(error));
    }
  }
}

function noUsableAnswer(reason: string): Fault {
  const advice = "Try again. If it goes on, the gateway's log tells your administrator why.";
  return unavailable(`The sign-in provider gave no usable answer. ${advice}`, new Error(reason), 5);
}

function keyOf({ issuer, subject }: TokenHolder): string {
  return PREFIX + callerKey(issuer, subject);
}

function expires({ expiresAt }: Login, withinMs: number): boolean {
  return expiresAt !== undefined && expiresAt - withinMs <= Date.now();
}

function isSame(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}
