import { Counter } from 'prom-client';
import type { Outbound } from '../../net/outbound.ts';
import { JSON_TYPE } from '../../protocol/http/headers.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import { retry } from '../../runtime/retry.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import type { ApprovalRequest } from './approval-request.ts';

const RETRIES = { firstMs: 500, maxMs: 15_000, giveUpMs: 120_000 };
const MAX_NAME_LENGTH = 128;

/** The receiver refused the message, and would refuse it again. */
class Rejected extends Error {}

/** Tells a chat channel or another service that a call waits for an approver. No call waits for it. */
export class Webhook {
  private readonly closing = new Cancellation();
  private readonly deliveries: Counter<'outcome'>;

  constructor(
    private readonly outbound: Outbound,
    private readonly telemetry: Telemetry,
  ) {
    this.deliveries = new Counter({
      name: 'portico_approval_webhooks_total',
      help: 'Announcements sent to approvals.webhook, by outcome: delivered or failed.',
      labelNames: ['outcome'],
      registers: [telemetry.registry],
    });
  }

  announce(webhook: string, request: ApprovalRequest, url: string): void {
    const body = JSON.stringify(announcement(request, url));
    const post = async () => {
      const response = await this.outbound.fetch(webhook, {
        method: 'POST',
        headers: { 'content-type': JSON_TYPE },
        body,
      });
      if (response.ok) return;
      const mayPass = response.status >= 500 || response.status === 429;
      throw new (mayPass ? Error : Rejected)(`The answer has the status ${response.status}.`);
    };
    retry(post, { ...RETRIES, cancellation: this.closing, when: (error) => !(error instanceof Rejected) }).then(
      () => this.deliveries.inc({ outcome: 'delivered' }),
      (error: Error) => {
        this.deliveries.inc({ outcome: 'failed' });
        // The path of a chat webhook is its secret.
        const reason = error.message.replaceAll(new URL(webhook).pathname.slice(1) || webhook, '…');
        this.telemetry.log.error(
          { reason, url },
          'approvals.webhook could not be told that a call waits for approval.',
        );
      },
    );
  }

  close(): void {
    this.closing.cancel();
  }
}

/** `text` is what chat services show. A resource's URI is left out, since it is as private as arguments are. */
function announcement({ id, proposal, requester, needs, expiresAt }: ApprovalRequest, url: string) {
  const { server, kind } = proposal;
  const name = kind === 'resource' ? undefined : proposal.name;
  const { issuer, subject, email, machine } = requester;
  const what = name === undefined ? 'a resource' : `the ${kind} ${code(name)}`;
  return {
    text: `${code(email ?? subject)} asks to use ${what} on ${code(server)}. Approve or decline it at ${url}`,
    event: 'approval.requested',
    id,
    url,
    server,
    kind,
    name,
    caller: { issuer, subject, email, machine },
    rules: needs.map(({ rule }) => rule),
    expiresAt: new Date(expiresAt).toISOString(),
  };
}

/** A name as a code span, in which it can mention no one and link nowhere. */
function code(name: string): string {
  return `\`${name.slice(0, MAX_NAME_LENGTH).replace(/[`<>&\p{C}]/gu, '?')}\``;
}
