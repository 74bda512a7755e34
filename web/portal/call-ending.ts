import type { Tone } from '../shared/components/status.tsx';
import type { Reply } from '../shared/routes.ts';

export type OwnCall = Reply<'GET /me/calls'>['calls'][number];
type Ending = readonly [tone: Tone, label: string, why?: string];

const BY_DECISION: Record<string, Ending> = {
  deny: ['bad', 'Refused', "The gateway's rules do not allow this call."],
  confirm: ['warn', 'Needs approval', 'It was not run. See Approvals, then repeat the call.'],
  declined: ['bad', 'Declined', 'The approval was declined or withdrawn.'],
  insufficient_scope: ['bad', 'Refused', 'The host lacks a permission. Sign in again from the host to grant it.'],
  invalid_arguments: ['bad', 'Refused', "The arguments do not fit the tool's schema."],
  limited: ['warn', 'Over a limit', 'There were too many calls. Try again later.'],
  blocked: ['bad', 'Blocked', 'A check on the content stopped the call or its result.'],
  guard_failed: ['bad', 'Blocked', 'A check on the content could not be made. Try again later.'],
};

const BY_ERROR_KIND: Record<string, Ending> = {
  not_connected: ['warn', 'Not connected', 'The server needs your own account. See Accounts.'],
  server_unreachable: ['bad', 'Failed', 'The server could not be reached.'],
  server_timeout: ['bad', 'Failed', 'The server took too long to answer.'],
  server_busy: ['warn', 'Failed', 'The server was too busy. Try again later.'],
  outcome_unknown: ['warn', 'Unknown', 'It may have run. Check before you repeat it.'],
};

/** The API gives a hidden thing the same record as an absent one, with one of these codes. */
const NOT_FOUND_CODES = new Set<unknown>([-32602, -32002, -31404]);

/** How a call ended, and why, in words for the person who made it. */
export function endingOf({ outcome, decision = '', errorKind = '', errorCode, errorText }: OwnCall): Ending {
  if (outcome === 'ok') return ['good', 'Done'];
  if (outcome === 'cancelled') return ['plain', 'Cancelled'];
  if (outcome === 'input_required') return ['plain', 'Asked for input'];
  if (NOT_FOUND_CODES.has(errorCode)) {
    return ['bad', 'Not accepted', 'You have nothing of that name, or the arguments were wrong.'];
  }
  return BY_DECISION[decision] ?? BY_ERROR_KIND[errorKind] ?? ['bad', 'Failed', errorText ?? 'It ended in an error.'];
}
