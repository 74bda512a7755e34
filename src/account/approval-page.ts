import type { FastifyPluginAsync } from 'fastify';
import type { Person, SignIn } from '../oauth-server/sign-in.ts';
import { html } from '../pages/html.ts';
import { csrfField, field, Notice, type Page, row, sendPage, servePages } from '../pages/page.ts';
import { APPROVAL_PATH, Approvals, type Proposal } from '../policy/approvals/approvals.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';

export interface ApprovalPageParts {
  readonly state: State;
  readonly signIn: SignIn;
  readonly telemetry: Telemetry;
}

const APPROVED: Page = {
  title: 'Approved',
  body: html`<p>Go back to your assistant and ask it to repeat the call. It will run once, with exactly those arguments.</p>`,
};
const DECLINED: Page = { title: 'Declined', body: html`<p>The call will not run. You can close this page.</p>` };

/** Where a person approves a call that their host could not ask them about. */
export function approvalPage({ state, signIn, telemetry }: ApprovalPageParts): FastifyPluginAsync {
  const approvals = new Approvals(state.vault);
  return async (app) => {
    servePages(app, telemetry.log);
    app.route<{ Params: { id: string } }>({
      method: ['GET', 'POST'],
      url: `${APPROVAL_PATH}/:id`,
      exposeHeadRoute: false,
      schema: { hide: true },
      async handler(request, reply) {
        const person = signIn.person(request, reply);
        if (!person) return reply;
        const { id } = request.params;
        // Tickets are filed under their caller, so nobody else's can be found.
        const { proposal, approved } = (await approvals.find(person.key, id)) ?? {};
        if (!proposal) throw gone(person);
        if (request.method === 'GET') return sendPage(reply, approved ? APPROVED : question(proposal, person));

        const approves = field(request, 'answer') === 'approve';
        if (!(await (approves ? approvals.approve(person.key, id) : approvals.spend(person.key, id))))
          throw gone(person);
        const { issuer, subject, email } = person;
        const about = { issuer, subject, email, server: proposal.server, name: proposal.name };
        telemetry.audit.event(approves ? 'call.approved' : 'call.declined', about);
        return sendPage(reply, approves ? APPROVED : DECLINED);
      },
    });
  };
}

function question({ server, kind, name, arguments: args, client, message }: Proposal, person: Person): Page {
  const body = html`${message !== undefined && html`<p class="warning">${message}</p>`}
<dl>
${row('Server', server)}
${row(kind.charAt(0).toUpperCase() + kind.slice(1), html`<code>${name}</code>`)}
${client !== undefined && row('Asked by', abridged(client))}
${row('On behalf of', person.name)}
</dl>
<h2>Arguments</h2>
<pre>${args}</pre>
<small>Approve only if you asked for this. The approval is for one call with exactly these arguments.</small>
<form method="post" class="actions">
${csrfField(person)}
<button class="primary" name="answer" value="approve">Approve</button>
<button name="answer" value="decline">Decline</button>
</form>`;
  return { title: 'Approve this call?', body };
}

/** A registered client's id carries its metadata, and is far too long to read. */
function abridged(client: string): string {
  return client.length > 80 ? `${client.slice(0, 24)}…` : client;
}

function gone({ name }: Person): Notice {
  const why = `The request has expired, was already used, or is for someone other than ${name}.`;
  return new Notice(404, 'Nothing to approve', `${why} Repeat the call to get a new link.`);
}
