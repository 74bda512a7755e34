import type { IssuerFinding } from '../../auth/issuers/check-issuer.ts';
import { signsPeopleIn } from '../../auth/metadata.ts';
import type { Config } from '../../config/schema/config.ts';
import type { ServerEntry } from '../../config/schema/servers.ts';
import { challengeOf } from '../../credentials/challenge.ts';
import { PerUser } from '../../credentials/connect/per-user.ts';
import { isNotConnected } from '../../credentials/faults.ts';
import { IDENTITY_PATH } from '../../credentials/sources/identity.ts';
import { addressesOf } from '../../credentials/sources/oauth/urls.ts';
import { Fault } from '../../protocol/errors.ts';
import { reasonOf } from '../../telemetry/error-summary.ts';
import type { Server } from '../../upstream/server.ts';

/** What a failure means for a server with `auth`. `undefined`: it has nothing to do with the credential. */
export function explainRefusal(
  error: unknown,
  { auth, command }: ServerEntry,
  config: Config,
): IssuerFinding | undefined {
  if (isNotConnected(error)) {
    const found = command
      ? "It starts only with a person's own values."
      : "It is up, and wants each caller's own account.";
    return { ok: true, found, fix: 'Its tools were not checked.' };
  }
  if (auth?.type !== 'identity' || !challengeOf(error)) return undefined;
  const trust = `It must trust the issuer ${config.publicUrl}${IDENTITY_PATH}, and fetch its keys from the running gateway.`;
  if (config.secret) return { ok: false, found: 'It refused the identity token.', fix: trust };
  return { ok: true, found: 'It is up. Without "secret", this check cannot sign as the gateway does.', fix: trust };
}

/** Whether people could connect their accounts, and what has to be registered for that. */
export async function checkConnecting({ name, upstream }: Server, config: Config): Promise<IssuerFinding[]> {
  if (!(upstream instanceof PerUser)) return [];
  const { connector } = upstream;
  const { page, callback } = addressesOf(config.publicUrl, name);
  const register = `Register this redirect URI there: ${callback}`;
  if (!signsPeopleIn(config)) {
    return [
      {
        ok: false,
        found: 'No one can connect an account without signing in.',
        fix: connector ? `Set auth.login. Its redirect URI is ${callback}` : 'Set auth.login.',
      },
    ];
  }
  if (!connector) return [{ ok: true, found: `Each person enters their own values at ${page}` }];
  try {
    const { metadata, clientId } = await connector.plan();
    const found = `People connect at ${metadata.issuer}`;
    const { auth } = connector;
    if (auth.clientId) return [{ ok: true, found: `${found}.`, fix: register }];
    if (!clientId) return [{ ok: true, found: `${found}, where the gateway registers itself with ${callback}` }];
    const fix = clientId === auth.clientMetadataUrl ? `It must list this redirect URI: ${callback}` : undefined;
    return [{ ok: true, found: `${found}, which reads ${clientId}`, fix }];
  } catch (error) {
    const found = reasonOf(error instanceof Fault ? (error.cause ?? error) : error);
    const internal = error instanceof Error && error.name === 'RefusedAddress';
    const advice = internal ? 'For an internal issuer, set auth.issuer or auth.allowPrivate.' : 'Check its "auth".';
    return [{ ok: false, found: `No one can connect: ${found}`, fix: `${advice} Its redirect URI is ${callback}` }];
  }
}
