import type { FastifyReply, FastifyRequest } from 'fastify';
import { EVERY_ENDPOINT, endpointOf } from '../../auth/resources.ts';
import { type Link, Notice, sendFailure } from '../../pages/page.ts';
import { issueCode } from '../grants/authorization-code.ts';
import { type Identity, NotAdmitted } from '../login/identity.ts';
import { OAuthError } from '../oauth-error.ts';
import { PATHS } from '../paths.ts';
import type { Services } from '../services.ts';
import type { PendingRequest, PendingRequests } from './pending-requests.ts';
import { ProviderVisits, type Purpose } from './provider-visits.ts';
import { EXPIRED } from './views.ts';

/** The steps between a person's consent and their return. Each may run on a different replica, and may be repeated. */
export class Flow {
  private readonly visits: ProviderVisits | undefined;

  constructor(
    private readonly services: Services,
    private readonly requests: PendingRequests,
  ) {
    this.visits = services.logins && new ProviderVisits(services.logins, services.state);
  }

  async toProvider(request: FastifyRequest, reply: FastifyReply, purpose: Purpose) {
    if (!this.visits) throw EXPIRED;
    const anotherAccount = (request.query as { account?: unknown }).account === 'other';
    const browser = this.services.browsers.csrfToken(request, reply);
    try {
      return reply.redirect(await this.visits.begin(browser, purpose, anotherAccount), 303);
    } catch (error) {
      return this.fail(reply, purpose, error);
    }
  }

  async fromProvider(request: FastifyRequest, reply: FastifyReply) {
    const { visits, services } = this;
    if (!visits) throw EXPIRED;
    const { search, searchParams } = new URL(request.url, services.config.publicUrl);
    const visit = await visits.find(searchParams.get('state') ?? '', (browser) =>
      services.browsers.ownsCsrfToken(request, browser),
    );
    return this.finish(request, reply, visit.purpose, () => visits.complete(visit, search));
  }

  /** Resolves with `false`, and has not replied, when the code is wrong. */
  async withCode(code: string, csrf: string, request: FastifyRequest, reply: FastifyReply, purpose: Purpose) {
    const { codes, admission, events } = this.services;
    const user = await codes.redeem(code, JSON.stringify([csrf, purpose]));
    if (user === undefined) {
      events.record('signin.refused', {}, { reason: 'The one-time code is not valid.', address: request.ip });
      return false;
    }
    const email = user.includes('@') ? user.toLowerCase() : undefined;
    const person = { issuer: admission.issuer, subject: user, email, domain: email?.split('@').at(-1), claims: {} };
    await this.finish(request, reply, purpose, async () => admission.admit(person));
    return true;
  }

  private async finish(
    request: FastifyRequest,
    reply: FastifyReply,
    purpose: Purpose,
    identify: () => Promise<Identity>,
  ) {
    const { browsers, events } = this.services;
    const pending = 'request' in purpose ? await this.requests.find(purpose.request, request) : undefined;
    const client = pending?.client;
    try {
      const person = await identify();
      const isNew = !pending || (await this.grant(pending, person));
      if (isNew) events.record('signin.succeeded', { ...person, client }, { address: request.ip });
      browsers.remember(reply, person);
      return reply.redirect('page' in purpose ? purpose.page : this.requests.returnUrl({ id: purpose.request }), 303);
    } catch (error) {
      if (error instanceof NotAdmitted) {
        events.record('signin.refused', { ...error.identity, client }, { reason: error.message, address: request.ip });
      }
      return this.fail(reply, purpose, error);
    }
  }

  /** Resolves with `false` when an earlier click has already done it. */
  private async grant(pending: PendingRequest, person: Identity): Promise<boolean> {
    const { config, state, clients, grants, admission, throttle, hasEndpoint } = this.services;
    const { client, resource, scopes, grantId, answer } = pending;
    if (answer) return false;
    if (admission.isRevoked({ ...person, client })) {
      throw new NotAdmitted('This application has had its access revoked. Ask your administrator.', person);
    }
    // Checked only now, so that strangers cannot learn which endpoints exist.
    const endpoint = endpointOf(config.publicUrl, resource) as string;
    if (endpoint !== EVERY_ENDPOINT && !hasEndpoint(endpoint)) {
      const message = `Nothing is served at ${resource}. Correct that address in the application, and connect again.`;
      await this.requests.answer(pending, new OAuthError('invalid_target', message));
      throw new Notice(404, 'There is no such endpoint', message);
    }
    await throttle.caller('grants', person);
    const { name: clientName } = await clients.find(client);
    const { isNew } = await grants.create({ person, client, clientName, resource, scopes }, grantId);
    await this.requests.answer(pending, issueCode(state.keys, pending));
    return isNew;
  }

  /** Shows a failure, with every way to go on from it. */
  private fail(reply: FastifyReply, purpose: Purpose, error: unknown) {
    const { config, telemetry } = this.services;
    const refused = error instanceof NotAdmitted;
    const start = new URL(
      'request' in purpose
        ? this.requests.consentUrl({ id: purpose.request })
        : `${config.publicUrl}${PATHS.login}?${new URLSearchParams({ next: purpose.page.slice(config.publicUrl.length) })}`,
    );
    if (refused) start.searchParams.set('account', 'other');
    const links: Link[] = [];
    const isFinal = error instanceof Notice && error.status === 404;
    if (!isFinal) links.push([refused ? 'Use another account' : 'Try again', start.href]);
    if ('request' in purpose)
      links.push(['Return to the application', this.requests.returnUrl({ id: purpose.request })]);
    return sendFailure(
      reply,
      refused ? new Notice(403, 'You cannot sign in', error.message) : error,
      telemetry.log,
      links,
    );
  }
}
