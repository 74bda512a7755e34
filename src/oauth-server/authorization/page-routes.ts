import type { FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify';
import { field, Notice, sendPage, servePages } from '../../pages/page.ts';
import { Parameters } from '../endpoints/parameters.ts';
import { routesOf, SCHEMAS } from '../endpoints/route-schemas.ts';
import { OAuthError } from '../oauth-error.ts';
import { PATHS } from '../paths.ts';
import type { Services } from '../services.ts';
import { Flow } from './flow.ts';
import { type PendingRequest, PendingRequests } from './pending-requests.ts';
import { answerUrl, type ReturnAddress, returnAddressOf, termsOf } from './request.ts';
import { codePage, consentPage, EXPIRED, refusedRequestPage, SIGNED_IN } from './views.ts';

/** The routes that a person's browser visits. */
export function pageRoutes(services: Services): FastifyPluginAsync {
  const { config, browsers, clients, logins, codes, events, grants, throttle, telemetry } = services;
  const requests = new PendingRequests(services);
  const flow = new Flow(services, requests);
  const provider = config.auth.login && new URL(config.auth.login.issuer).host;
  const pendingOf = (request: FastifyRequest) => requests.find((request.params as { uid: string }).uid, request);

  async function authorize(request: FastifyRequest, reply: FastifyReply) {
    const parameters = new Parameters(request.query);
    let address: (ReturnAddress & { client: string }) | undefined;
    try {
      const client = await clients.find(parameters.required('client_id'));
      address = { ...returnAddressOf(client, parameters), client: client.id };
      const pending = await requests.add({ ...address, ...termsOf(parameters, config) }, request, reply);
      return reply.redirect(requests.consentUrl(pending), 303);
    } catch (error) {
      if (!(error instanceof OAuthError)) throw error;
      const back = address && answerUrl(address, config.publicUrl, error);
      // Anyone can register a client, so an error that went straight to its site would make this an open redirect.
      if (address && back && clients.trustsRedirect(address.client, address.redirectUri))
        return reply.redirect(back, 303);
      return sendPage(reply, refusedRequestPage(error, back, config.publicUrl));
    }
  }

  async function formFor(request: FastifyRequest, reply: FastifyReply) {
    const wrongCode = request.method === 'POST';
    if (!logins && !wrongCode) await codes.announce();
    return { csrf: browsers.csrfToken(request, reply), provider, providerScopes: config.auth.login?.scopes, wrongCode };
  }

  async function showConsent(request: FastifyRequest, reply: FastifyReply, pending: PendingRequest) {
    if (pending.answer?.granted) return reply.redirect(requests.returnUrl(pending), 303);
    if (pending.answer) throw EXPIRED;
    const asked = { ...pending, client: await clients.find(pending.client) };
    return sendPage(reply, consentPage(asked, config.publicUrl, await formFor(request, reply)));
  }

  /** Consent comes before the provider, which would wave through anyone who is signed in there already. */
  async function decide(request: FastifyRequest, reply: FastifyReply) {
    const csrf = browsers.checkForm(request);
    const pending = await pendingOf(request);
    if (!pending.answer && field(request, 'decision') === 'deny') {
      events.record('consent.denied', { client: pending.client }, { address: request.ip });
      await requests.answer(pending, new OAuthError('access_denied', 'The person did not allow it.'));
      return reply.redirect(requests.returnUrl(pending), 303);
    }
    if (pending.answer) return reply.redirect(requests.returnUrl(pending), 303);
    const purpose = { request: pending.id };
    if (logins) return flow.toProvider(request, reply, purpose);
    const signedIn = await flow.withCode(field(request, 'code'), csrf, request, reply, purpose);
    return signedIn ? reply : showConsent(request, reply, pending);
  }

  async function returnToClient(request: FastifyRequest, reply: FastifyReply) {
    let pending = await pendingOf(request);
    if (!pending.answer) {
      await requests.answer(pending, new OAuthError('access_denied', 'The person could not sign in.'));
      pending = await pendingOf(request);
    }
    const { answer, grantId } = pending;
    if (!answer) throw EXPIRED;
    // A client that was sent its code again might redeem it again, which would end its grant.
    if (answer.granted && (await grants.find(grantId))?.generation !== 0) return sendPage(reply, SIGNED_IN);
    return reply.header('cache-control', 'no-store').redirect(answer.url, 303);
  }

  function pageAfter(request: FastifyRequest) {
    const { next } = request.query as { next?: unknown };
    if (typeof next === 'string' && next.startsWith('/')) return { page: new URL(config.publicUrl + next).href };
    throw new Notice(400, 'That link is incomplete', 'Open the page that you want, and it will ask you to sign in.');
  }

  return async (app) => {
    servePages(app, telemetry.log);
    await throttle.limitRequests(app);
    const preHandler = throttle.beginning;

    for (const [path, schema] of routesOf('authorize')) app.get(path, { schema, preHandler }, authorize);
    app.get(`${PATHS.consent}/:uid`, { schema: SCHEMAS.consent }, async (request, reply) =>
      showConsent(request, reply, await pendingOf(request)),
    );
    app.post(`${PATHS.consent}/:uid`, { schema: SCHEMAS.decide, preHandler }, decide);
    app.get(`${PATHS.authorize}/:uid`, { schema: SCHEMAS.resume }, returnToClient);

    app.get(PATHS.login, { schema: SCHEMAS.login, preHandler }, async (request, reply) => {
      const purpose = pageAfter(request);
      if (logins) return flow.toProvider(request, reply, purpose);
      return sendPage(reply, codePage(await formFor(request, reply)));
    });
    app.post(PATHS.login, { schema: SCHEMAS.code }, async (request, reply) => {
      if (logins) throw EXPIRED;
      const csrf = browsers.checkForm(request);
      const signedIn = await flow.withCode(field(request, 'code'), csrf, request, reply, pageAfter(request));
      return signedIn ? reply : sendPage(reply, codePage(await formFor(request, reply)));
    });
    app.get(PATHS.callback, { schema: SCHEMAS.callback }, (request, reply) => flow.fromProvider(request, reply));
  };
}
