import type { FastifyPluginAsync, FastifyRequest } from 'fastify';
import type { Config } from '../config/schema/config.ts';
import { isAmong } from '../oauth-server/login/identity.ts';
import type { Person, SignIn } from '../oauth-server/sign-in.ts';
import { field, sendPage, servePages } from '../pages/page.ts';
import { type Approver, auditFieldsOf } from '../policy/approvals/approval-request.ts';
import { APPROVAL_PATH, Approvals } from '../policy/approvals/approvals.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import { MAX_REASON_LENGTH, missingRequestPage, requestPage } from './approval-views.ts';

const ANSWER_EVENTS = { approve: 'call.approved', decline: 'call.declined' };

export interface ApprovalPageParts {
  readonly config: Pick<Config, 'publicUrl'>;
  readonly state: State;
  readonly signIn: SignIn;
  readonly telemetry: Telemetry;
}

/** Where a person approves or declines a call, their own or another's, and sees what became of it. */
export function approvalPage({ config, state, signIn, telemetry }: ApprovalPageParts): FastifyPluginAsync {
  const approvals = new Approvals(state);

  /** Groups come from the provider's latest word, so that someone who has left one no longer approves for it. */
  async function approverOf(person: Person, request: FastifyRequest): Promise<Approver> {
    const identity = await signIn.confirmedPerson(request);
    return { ...person, isAmong: (people) => identity !== undefined && isAmong(people, identity) };
  }

  return async (app) => {
    servePages(app, telemetry.log);
    await signIn.limitRequests(app);
    app.route<{ Params: { id: string } }>({
      method: ['GET', 'POST'],
      url: `${APPROVAL_PATH}/:id`,
      exposeHeadRoute: false,
      schema: { hide: true },
      async handler(request, reply) {
        const person = signIn.person(request, reply);
        if (!person) return reply;
        const { id } = request.params;
        const approver = await approverOf(person, request);
        const found = await approvals.find(id, approver);
        if (!found) return sendPage(reply, missingRequestPage(person, config.publicUrl, request.url));
        if (request.method === 'GET') return sendPage(reply, requestPage(found, person, approver));

        const answer = field(request, 'answer');
        const reason = field(request, 'reason').trim().slice(0, MAX_REASON_LENGTH) || undefined;
        if (answer === 'approve' || answer === 'decline') {
          const { issuer, subject, email } = person;
          const result = await approvals.answer(id, approver, answer === 'approve', reason);
          const about = { issuer, subject, email, ...auditFieldsOf(found), reason };
          if (result?.changed) telemetry.audit.event(ANSWER_EVENTS[answer], about);
        }
        // A reload then repeats nothing, and a second click ends on the same page as the first.
        return reply.redirect(`${config.publicUrl}${APPROVAL_PATH}/${found.id}`, 303);
      },
    });
  };
}
