import type { IssuerFinding } from '../../auth/issuers/check-issuer.ts';
import { signsPeopleIn } from '../../auth/metadata.ts';
import type { Config } from '../../config/schema/config.ts';
import type { LoginEntry } from '../../config/schema/sign-in.ts';
import type { Outbound } from '../../net/outbound.ts';
import { reasonOf } from '../../telemetry/error-summary.ts';
import { OFFLINE_REMEDY } from '../clients/metadata-documents.ts';
import { PATHS } from '../paths.ts';
import { CLIENT_REMEDY, LoginProvider } from './provider.ts';

/** For `portico check`: what sign-in depends on, and whether the login provider accepts the gateway's client. */
export async function checkLogin(config: Config, outbound: Outbound): Promise<IssuerFinding[]> {
  const { login, clientMetadataDocuments } = config.auth;
  const findings = login ? await checkProvider(login, config.publicUrl + PATHS.callback, outbound) : [];
  if (signsPeopleIn(config) && clientMetadataDocuments) {
    findings.push({
      ok: true,
      found: `Hosts may name themselves by a metadata URL, which the gateway fetches. ${OFFLINE_REMEDY}`,
    });
  }
  return findings;
}

async function checkProvider(login: LoginEntry, redirectUri: string, outbound: Outbound): Promise<IssuerFinding[]> {
  const fix = `Register this redirect URI there: ${redirectUri}`;
  const connect = (entry: LoginEntry) => LoginProvider.connect(entry, redirectUri, outbound.guarded([login.issuer]));
  try {
    const found = `People sign in at ${login.issuer}.`;
    return [{ ok: true, found, fix }, await checkClient(login, connect)];
  } catch (error) {
    return [{ ok: false, found: `${login.issuer}: ${reasonOf(error)}`, fix: `Check auth.login.issuer. ${fix}` }];
  }
}

async function checkClient(
  login: LoginEntry,
  connect: (entry: LoginEntry) => Promise<LoginProvider>,
): Promise<IssuerFinding> {
  const probe = async (entry: LoginEntry) => (await connect(entry)).probe();
  const { client, message } = await probe(login);
  if (client === 'accepted')
    return { ok: true, found: "The provider did not refuse the gateway's client id or secret." };
  if (client === 'unknown') {
    return {
      ok: true,
      found: `The gateway's client could not be checked. ${message}`,
      fix: 'Sign in once to be sure.',
    };
  }
  const found = `The provider refuses the gateway's client. ${message}`;
  for (const clientAuthentication of ['basic', 'post'] as const) {
    if ((await probe({ ...login, clientAuthentication })).client !== 'accepted') continue;
    return {
      ok: false,
      found,
      fix: `Set auth.login.clientAuthentication to ${clientAuthentication}, which it accepts.`,
    };
  }
  return { ok: false, found, fix: CLIENT_REMEDY };
}
