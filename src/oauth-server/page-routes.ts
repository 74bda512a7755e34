import type { FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify';
import type { Interaction } from 'oidc-provider';
import { field, Notice, sendPage, servePages } from '../pages/page.ts';
import { SCHEMAS } from './endpoints/route-schemas.ts';
import { handOver } from './endpoints/routes.ts';
import { Flow } from './flow.ts';
import { PATHS } from './paths.ts';
import type { Services } from './services.ts';
import { codePage, consentPage, EXPIRED } from './views.ts';

/** The routes that a person's browser visits. */
export function pageRoutes(services: Services): FastifyPluginAsync {
  const { config, browsers, logins, codes, events, engine, throttle, telemetry } = services;
  const flow = new Flow(services);
  const provider = config.auth.login && new URL(config.auth.login.issuer).host;

  /** oidc-provider's cookie ties a client's request to the browser that brought it. */
  async function interactionOf(request: FastifyRequest, reply: FastifyReply): Promise<Interaction> {
    const interaction = await (await engine()).interactionDetails(request.raw, reply.raw).catch((error) => {
      throw error.name === 'SessionNotFound' ? EXPIRED : error;
    });
    if (interaction.uid !== (request.params as { uid: string }).uid) throw EXPIRED;
    return interaction;
  }

  async function formFor(request: FastifyRequest, reply: FastifyReply) {
    const wrongCode = request.method === 'POST';
    if (!logins && !wrongCode) await codes.announce();
    return { csrf: browsers.mark(request, reply), provider, providerScopes: config.auth.login?.scopes, wrongCode };
  }

  async function showConsent(request: FastifyRequest, reply: FastifyReply, interaction: Interaction) {
    return sendPage(reply, consentPage(await flow.askOf(interaction), config.publicUrl, await formFor(request, reply)));
  }

  /** Consent comes before the provider, which would wave through anyone who is signed in there already. */
  async function decide(request: FastifyRequest, reply: FastifyReply) {
    browsers.checkForm(request);
    const interaction = await interactionOf(request, reply);
    // A double click.
    if (interaction.result) return reply.redirect(interaction.returnTo, 303);
    if (field(request, 'decision') === 'deny') {
      events.record('consent.denied', { client: interaction.params.client_id as string }, { address: request.ip });
      return reply.redirect(await flow.deny(interaction, 'The person did not allow it.'), 303);
    }
    const purpose = { interaction: interaction.uid };
    if (logins) return flow.toProvider(logins, request, reply, purpose);
    const signedIn = await flow.withCode(field(request, 'code'), request, reply, purpose);
    return signedIn ? reply : showConsent(request, reply, interaction);
  }

  function pageAfter(request: FastifyRequest) {
    const { next } = request.query as { next?: unknown };
    if (typeof next === 'string' && next.startsWith('/')) return { page: new URL(config.publicUrl + next).href };
    throw new Notice(400, 'That link is incomplete', 'Open the page that you want, and it will ask you to sign in.');
  }

  return async (app) => {
    servePages(app, telemetry.log);
    app.addHook('onRequest', throttle.request);
    const onRequest = throttle.beginning;
    const viaEngine = (request: FastifyRequest, reply: FastifyReply) => handOver(services, request, reply);

    app.get(PATHS.authorize, { schema: SCHEMAS.authorize, onRequest }, viaEngine);
    app.get(`${PATHS.consent}/:uid`, { schema: SCHEMAS.consent }, async (request, reply) =>
      showConsent(request, reply, await interactionOf(request, reply)),
    );
    app.post(`${PATHS.consent}/:uid`, { schema: SCHEMAS.decide, onRequest }, decide);
    app.get(`${PATHS.authorize}/:uid`, { schema: SCHEMAS.resume }, viaEngine);

    app.get(PATHS.login, { schema: SCHEMAS.login, onRequest }, async (request, reply) => {
      const purpose = pageAfter(request);
      if (logins) return flow.toProvider(logins, request, reply, purpose);
      return sendPage(reply, codePage(await formFor(request, reply)));
    });
    app.post(PATHS.login, { schema: SCHEMAS.code }, async (request, reply) => {
      if (logins) throw EXPIRED;
      browsers.checkForm(request);
      const signedIn = await flow.withCode(field(request, 'code'), request, reply, pageAfter(request));
      return signedIn ? reply : sendPage(reply, codePage(await formFor(request, reply)));
    });
    app.get(PATHS.callback, { schema: SCHEMAS.callback }, async (request, reply) => {
      if (!logins) throw EXPIRED;
      return flow.fromProvider(logins, request, reply);
    });
  };
}
