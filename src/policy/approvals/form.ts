import type { Call } from '../../protocol/call.ts';
import { ELICIT, HOST_ERROR } from '../../protocol/input-requests.ts';
import type { Message } from '../../protocol/message.ts';
import type { Proposal } from './approval-request.ts';
import { shownArguments } from './proposal.ts';

const KEY = 'portico_approval';

/** Some hosts accept a form that has no fields, or fill in defaults, without showing it to anyone. */
const SCHEMA = {
  type: 'object',
  properties: { approve: { type: 'boolean', title: 'Approve this call' } },
  required: ['approve'],
};

/** The `inputRequests` that ask the host's user about a call. */
export function formFor(call: Call, proposal: Proposal): object {
  const message = [
    `Allow this call to the ${proposal.kind} "${proposal.name}" on the server "${proposal.server}"?`,
    proposal.message,
    shownArguments(proposal),
    proposal.defaults && `Defaults for what it leaves out:\n${proposal.defaults}`,
  ];
  const params = { mode: 'form', message: message.filter(Boolean).join('\n\n'), requestedSchema: SCHEMA };
  // A legacy host may answer with an error, which then comes back here and does not end the call.
  return { [KEY]: { method: ELICIT, params, [HOST_ERROR]: call.session !== undefined || undefined } };
}

/** `dismissed`: the host answered, and nothing shows that a person did. */
export function answerToForm({ params }: Message): 'yes' | 'no' | 'dismissed' | undefined {
  const response = params?.get('inputResponses')?.get(KEY);
  if (!response) return undefined;
  const action = response.get('action')?.string;
  const approve = response.get('content')?.get('approve');
  if (action === 'decline') return 'no';
  if (action !== 'accept' || approve?.kind !== 'boolean') return 'dismissed';
  return approve.isTrue ? 'yes' : 'no';
}
