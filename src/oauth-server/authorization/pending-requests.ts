import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { randomId } from '../../state/keys.ts';
import { CODE_MS } from '../grants/authorization-code.ts';
import type { OAuthError } from '../oauth-error.ts';
import { PATHS, PENDING_MS } from '../paths.ts';
import type { Services } from '../services.ts';
import { type AuthorizationRequest, answerUrl, authorizationRequest } from './request.ts';
import { EXPIRED } from './views.ts';

const pendingRequest = authorizationRequest.extend({
  id: z.string(),
  /** The CSRF token of the browser that brought it. No other browser can see or answer it. */
  browser: z.string(),
  /** The id that its grant will have. */
  grantId: z.string(),
  /** Once it is decided: where to send the browser, and whether that URL has a code. */
  answer: z.object({ url: z.string(), granted: z.boolean() }).optional(),
});

export type PendingRequest = z.output<typeof pendingRequest>;

/** Clients' requests, from their arrival until the browser has had time to take the answer back. */
export class PendingRequests {
  constructor(private readonly services: Pick<Services, 'browsers' | 'config' | 'state'>) {}

  async add(asked: AuthorizationRequest, request: FastifyRequest, reply: FastifyReply): Promise<PendingRequest> {
    const { browsers, state } = this.services;
    const pending = { ...asked, id: randomId(), grantId: randomId(), browser: browsers.csrfToken(request, reply) };
    await state.vault.put(this.keyOf(pending.id), JSON.stringify(pending), PENDING_MS);
    return pending;
  }

  /** Throws a notice unless this browser has such a request. */
  async find(id: string, request: FastifyRequest): Promise<PendingRequest> {
    const pending = await this.services.state.vault.read(this.keyOf(id), pendingRequest);
    if (!pending || !this.services.browsers.ownsCsrfToken(request, pending.browser)) throw EXPIRED;
    return pending;
  }

  /** Decides a request with a code or an error. The first decision stands, so a double click is one click. */
  async answer(pending: PendingRequest, outcome: string | OAuthError): Promise<void> {
    const { config, state } = this.services;
    const key = this.keyOf(pending.id);
    const text = await state.vault.get(key);
    if (text === undefined || pendingRequest.parse(JSON.parse(text)).answer) return;
    const answer = { url: answerUrl(pending, config.publicUrl, outcome), granted: typeof outcome === 'string' };
    await state.vault.swap(key, text, JSON.stringify({ ...pending, answer }), CODE_MS);
  }

  consentUrl({ id }: Pick<PendingRequest, 'id'>): string {
    return `${this.services.config.publicUrl}${PATHS.consent}/${id}`;
  }

  /** Leads back to the client, with the answer or else with `access_denied`. */
  returnUrl({ id }: Pick<PendingRequest, 'id'>): string {
    return `${this.services.config.publicUrl}${PATHS.authorize}/${id}`;
  }

  /** An id is a secret, and keys are not encrypted. */
  private keyOf(id: string): string {
    return `authorization-request:${this.services.state.keys.digest('authorization-request', id)}`;
  }
}
