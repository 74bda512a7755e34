import { canonical, quote, readable } from '../../json/canonical.ts';
import { Json } from '../../json/json.ts';
import { Splice } from '../../json/splice.ts';
import type { Call, Target } from '../../protocol/call.ts';
import { META } from '../../protocol/methods.ts';
import type { Rule } from '../rules/candidates.ts';
import { argumentsOf } from '../rules/rules.ts';
import { defaultsOf } from '../schemas/defaults.ts';
import type { Need, Proposal, Requester } from './approval-request.ts';

/** Nobody can approve what they are not shown, so longer arguments are refused and never cut. */
const MAX_SHOWN_LENGTH = 128 * 1024;
const MAX_DESCRIPTION_LENGTH = 1000;
const MAX_HOST_LENGTH = 80;

/** One call that needs approval. */
export interface Attempt {
  readonly call: Call;
  /** The rule that the audit record names. */
  readonly rule: string;
  readonly needs: readonly Need[];
  readonly proposal: Proposal;
  /** Names the caller, the client, the target, the arguments and the approvers. */
  readonly digest: string;
}

/** Absent when the arguments are too long to show. */
export function proposalOf(call: Call, target: Target, definition: Json | undefined, rules: readonly Rule[]) {
  const { server, kind, name } = target;
  const given = argumentsOf(call.request, target);
  if (given && given.bytes.length > MAX_SHOWN_LENGTH) return undefined;
  const args = given && kind === 'method' ? Json.read(new Splice(given).remove(given, '_meta').toBytes()) : given;
  const defaults = (definition ? defaultsOf(args, definition) : []).flat();
  const lines = new Set(defaults.map(({ path, value }) => `${visible(path)}: ${readable(value)}`));
  const proposal: Proposal = {
    server,
    kind,
    name: visible(name),
    description: clip(definition?.get('description')?.string, MAX_DESCRIPTION_LENGTH),
    arguments: args ? canonical(args) : '{}',
    defaults: [...lines].join('\n') || undefined,
    message: rules.flatMap(({ message }) => message ?? []).join('\n') || undefined,
  };
  return proposal.arguments.length + (proposal.defaults?.length ?? 0) > MAX_SHOWN_LENGTH ? undefined : proposal;
}

/** The arguments as a person reads them. */
export function shownArguments(proposal: Proposal): string {
  return readable(Json.read(Buffer.from(proposal.arguments)));
}

export function requesterOf({ caller, request }: Call): Requester {
  const { key, issuer, subject, email, client, machine, claims } = caller;
  const names = [subject, email, claims.unverified_email, claims.preferred_username, claims.upn];
  const aliases = [...new Set(names.flatMap((name) => (typeof name === 'string' ? name.toLowerCase() : [])))];
  const info = request.meta?.get(META.clientInfo);
  const host = clip(caller.clientName ?? info?.get('title')?.string ?? info?.get('name')?.string, MAX_HOST_LENGTH);
  return { key, issuer, subject, email, client, machine, aliases, host: host && visible(host) };
}

function visible(text: string): string {
  return quote(text).slice(1, -1);
}

function clip(text: string | undefined, length: number): string | undefined {
  return text !== undefined && text.length > length ? `${text.slice(0, length)}…` : text;
}
