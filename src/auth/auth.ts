import type { FastifyPluginAsync } from 'fastify';
import type { Config } from '../config/schema/config.ts';
import type { Outbound } from '../net/outbound.ts';
import { SharedCounter } from '../state/counter.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import { Authenticator } from './authenticator.ts';
import { Challenges } from './challenges.ts';
import { FailureLimit } from './failure-limit.ts';
import type { StoredKey } from './keys/api-key.ts';
import { ApiKeys } from './keys/api-keys.ts';
import { metadataRoutes } from './metadata.ts';
import { AuthMetrics } from './metrics.ts';
import type { Revocation } from './revocations/revocation.ts';
import { RevocationList } from './revocations/revocation-list.ts';
import { OwnTokens } from './tokens/own-tokens.ts';
import { StoredClaims } from './tokens/stored-claims.ts';
import type { TokenAcceptance } from './tokens/verdict.ts';
import { VerdictCache } from './tokens/verdict-cache.ts';
import { Verifier } from './tokens/verifier.ts';

export interface AuthParts {
  config: Pick<Config, 'auth' | 'publicUrl'>;
  state: State;
  outbound: Outbound;
  telemetry: Pick<Telemetry, 'log' | 'audit' | 'registry'>;
}

/** The gateway as an OAuth resource server. */
export interface Auth {
  /** Throws, or rejects with, a fault that carries its own headers. */
  readonly authenticate: Authenticator['authenticate'];
  /** The `WWW-Authenticate` of a 403 for a token that lacks these scopes. */
  challenge(endpoint: string, scopes: readonly string[]): string;
  readonly routes: FastifyPluginAsync;
  readonly revocations: RevocationList;
  readonly tokens: OwnTokens;
  readonly storedClaims: StoredClaims;
  readonly keys: ApiKeys;
  close(): void;
}

const MAX_VERDICTS = 25_000;
const MAX_TOKEN_CHARACTERS = 2 ** 25;

/** Resolves once the revocations and API keys are loaded. It does not wait for any issuer. */
export async function createAuth({ config, state, outbound, telemetry }: AuthParts): Promise<Auth> {
  const { log, audit, registry } = telemetry;
  const table = await state.table<Revocation>('revocations', { restore: true });
  const { login, issuers, enterprise } = config.auth;
  const accepted = [login ?? [], issuers, enterprise].flat().map(({ issuer }) => issuer);
  const revocations = new RevocationList(table, state.keys, audit, [config.publicUrl, ...accepted]);
  const tokens = new OwnTokens(config.publicUrl, state.keys);
  const storedClaims = new StoredClaims(state.vault);
  const storedKeys = await state.table<StoredKey>('api-keys', { sealed: true, restore: true });
  const keys = new ApiKeys(storedKeys, state.store, config.publicUrl, telemetry);
  const admissions = new VerdictCache<TokenAcceptance>(MAX_VERDICTS, MAX_TOKEN_CHARACTERS);
  const verifier = new Verifier(config, tokens, storedClaims, keys, {
    outbound,
    state,
    log,
    onWithdrawn: () => admissions.clear(),
  });
  const failures = new FailureLimit(new SharedCounter(state.store, 'auth-failures'), config.auth.failures);
  const challenges = new Challenges(config.publicUrl, config.auth.scopes);
  const metrics = new AuthMetrics(registry, {
    verdicts: () => admissions.size,
    revocations: () => revocations.list().length,
    issuers: () => Array.from(verifier.keySets, ([issuer, { keys }]) => [issuer, Number(keys.reachable)]),
  });
  const authenticator = new Authenticator({ admissions, verifier, revocations, failures, challenges, metrics });
  return {
    authenticate: authenticator.authenticate.bind(authenticator),
    challenge: challenges.insufficientScope.bind(challenges),
    routes: metadataRoutes(config),
    revocations,
    tokens,
    storedClaims,
    keys,
    close: () => verifier.close(),
  };
}
