import { type Caller, callerKey } from '../protocol/call.ts';

export type Claims = Readonly<Record<string, unknown>>;

const CLIENT_GRANT = /^client[-_]credentials$/;
const WORKLOAD_SUBJECT = /^(system:serviceaccount:|spiffe:\/\/)/;
/** Claims that only Kubernetes, GitHub Actions and GitLab CI put in their workloads' tokens. */
const WORKLOAD_CLAIMS = ['kubernetes.io', 'workflow_ref', 'job_workflow_ref', 'pipeline_id'];
const GOOGLE_SERVICE_ACCOUNT = /\.gserviceaccount\.com$/;

/** Entra leaves out a long list of groups, and says so in one of two ways. */
export function groupsOverage(claims: Claims): boolean {
  return isTrue(claims.hasgroups) || (claims._claim_names as Claims | null | undefined)?.groups !== undefined;
}

/** Reads verified claims, in any issuer's dialect. There is no caller if they name no one. */
export function callerOf(
  { issuer, trustEmail, machine = false }: { issuer: string; trustEmail: boolean; machine?: boolean },
  claims: Claims,
  token: string,
  expiresAt: number,
): Caller | undefined {
  const client = firstText(claims.client_id, claims.azp, claims.cid, claims.appid);
  // Entra's `sub` differs for each application, while `oid` is what its admins see.
  const subject = firstText(isEntra(claims) && claims.oid, claims.sub, claims.username, client);
  if (subject === undefined) return undefined;
  const email = vouchedEmail(claims, trustEmail)?.toLowerCase();
  const normalised = normalise(claims, email);
  return {
    issuer,
    subject,
    key: callerKey(issuer, subject),
    email,
    client,
    clientName: firstText(claims.client_name),
    groups: texts(normalised.groups),
    machine: machine || isMachine(claims, subject, client),
    scopes: new Set([claims.scope, claims.scp].flatMap(texts).flatMap((scopes) => scopes.match(/\S+/g) ?? [])),
    claims: normalised,
    token,
    expiresAt,
  };
}

/** A claim that may be one string or a list, as a list. */
export function texts(claim: unknown): string[] {
  return [claim].flat().filter((value) => typeof value === 'string');
}

/** Rules read these claims, so an address that anyone could have typed must not be found under `email`. */
function normalise(claims: Claims, email: string | undefined): Claims {
  const { email: claimed, ...rest } = claims;
  const groups = claims.groups ?? claims['cognito:groups'];
  const roles = claims.roles ?? (claims.realm_access as Claims | null | undefined)?.roles;
  return {
    ...rest,
    ...(email ? { email } : claimed !== undefined && { unverified_email: claimed }),
    ...(groups !== undefined && { groups: [groups].flat() }),
    ...(roles !== undefined && { roles: [roles].flat() }),
  };
}

function vouchedEmail(claims: Claims, trustEmail: boolean): string | undefined {
  const verified = claims.email_verified ?? claims.xms_edov;
  if (verified !== undefined) return isTrue(verified) ? firstText(claims.email) : undefined;
  // Entra sends no `email_verified`. An issuer is one tenant, whose admins set these.
  const candidates = isEntra(claims) ? [claims.email, claims.upn, claims.preferred_username] : [];
  return texts([trustEmail && claims.email, ...candidates]).find((address) => address.includes('@'));
}

/** Whether a token shows that it is a client's own, or a workload's. */
function isMachine(claims: Claims, subject: string, client: string | undefined): boolean {
  // RFC 9068 §2.2 makes the client the subject. Auth0 adds a suffix.
  if (subject === client || subject === `${client}@clients`) return true;
  if (isEntra(claims)) return claims.idtyp === 'app' || claims.oid === claims.sub;
  return (
    texts([claims.gty, claims.grant_type]).some((grantType) => CLIENT_GRANT.test(grantType)) ||
    WORKLOAD_SUBJECT.test(subject) ||
    WORKLOAD_CLAIMS.some((name) => name in claims) ||
    GOOGLE_SERVICE_ACCOUNT.test(String(claims.email)) ||
    // Keycloak's name for a client's own account.
    claims.preferred_username === `service-account-${client?.toLowerCase()}`
  );
}

function isEntra(claims: Claims): boolean {
  return typeof claims.tid === 'string' && typeof claims.oid === 'string';
}

function isTrue(claim: unknown): boolean {
  return claim === true || claim === 'true';
}

function firstText(...claims: unknown[]): string | undefined {
  return claims.find((claim): claim is string => typeof claim === 'string' && claim !== '');
}
