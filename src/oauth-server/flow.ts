import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Interaction } from 'oidc-provider';
import { sendPage } from '../pages/page.ts';
import { randomId } from '../state/keys.ts';
import { audienceOf } from './grants/resource.ts';
import { type Identity, NotAdmitted } from './login/identity.ts';
import type { Logins } from './login/logins.ts';
import type { LoginChecks } from './login/provider.ts';
import { PENDING_MS } from './paths.ts';
import { scopesIn } from './scopes.ts';
import type { Services } from './services.ts';
import { type ConsentRequest, EXPIRED, notAdmittedPage } from './views.ts';

/** Why someone signs in: for a client's request that they have allowed, or to see one of the gateway's pages. */
export type Purpose = { interaction: string } | { page: string };

/** A visit to the provider. It is spent when the same browser comes back. */
interface Visit extends LoginChecks {
  readonly browser: string;
  readonly purpose: Purpose;
}

/** The steps between a person's consent and their return. Each may run on a different replica. */
export class Flow {
  constructor(private readonly services: Services) {}

  async askOf(interaction: Interaction): Promise<ConsentRequest> {
    const { config, clients } = this.services;
    const params = interaction.params as Record<'client_id' | 'redirect_uri' | 'scope' | 'resource', string>;
    return {
      client: await clients.find(params.client_id),
      redirectUri: params.redirect_uri,
      resource: audienceOf(config.publicUrl, params.resource),
      scopes: scopesIn(params.scope, config.auth.scopes),
    };
  }

  async toProvider(logins: Logins, request: FastifyRequest, reply: FastifyReply, purpose: Purpose) {
    const { state, browsers } = this.services;
    const checks = { state: randomId(), nonce: randomId(), verifier: randomId() + randomId() };
    const url = await logins.authorizationUrl(checks);
    const visit: Visit = { ...checks, browser: browsers.mark(request, reply), purpose };
    await state.vault.put(this.keyOf(checks.state), JSON.stringify(visit), PENDING_MS);
    return reply.redirect(url, 303);
  }

  async fromProvider(logins: Logins, request: FastifyRequest, reply: FastifyReply) {
    const { state, browsers, config } = this.services;
    const { search, searchParams } = new URL(request.url, config.publicUrl);
    const text = await state.vault.take(this.keyOf(searchParams.get('state') ?? ''));
    const visit: Visit | undefined = text && JSON.parse(text);
    if (!visit || !browsers.hasMark(request, visit.browser)) throw EXPIRED;
    return this.finish(request, reply, visit.purpose, () => logins.complete(search, visit));
  }

  /** Resolves with `false`, and has not replied, when the code is wrong. */
  async withCode(code: string, request: FastifyRequest, reply: FastifyReply, purpose: Purpose) {
    const { codes, admission, events } = this.services;
    const user = await codes.redeem(code);
    if (user === undefined) {
      events.record('signin.refused', {}, { reason: 'The one-time code is not valid.', address: request.ip });
      return false;
    }
    const email = user.includes('@') ? user.toLowerCase() : undefined;
    const person = { issuer: admission.issuer, subject: user, email, domain: email?.split('@').at(-1), claims: {} };
    await this.finish(request, reply, purpose, async () => admission.admit(person));
    return true;
  }

  /** Ends a client's request with `access_denied`, and resolves with the URL that takes the browser back to it. */
  deny(interaction: Interaction, description: string): Promise<string> {
    return conclude(interaction, { error: 'access_denied', error_description: description });
  }

  private async finish(
    request: FastifyRequest,
    reply: FastifyReply,
    purpose: Purpose,
    identify: () => Promise<Identity>,
  ) {
    const { engine, browsers, events } = this.services;
    const interaction =
      'interaction' in purpose ? await (await engine()).Interaction.find(purpose.interaction) : undefined;
    if ('interaction' in purpose && !interaction) throw EXPIRED;
    const client = interaction?.params.client_id as string | undefined;
    try {
      const person = await identify();
      const next = 'page' in purpose ? purpose.page : await this.grant(interaction as Interaction, person);
      events.record('signin.succeeded', { ...person, client }, { address: request.ip });
      browsers.remember(reply, person);
      return reply.redirect(next, 303);
    } catch (error) {
      if (!(error instanceof NotAdmitted)) throw error;
      events.record('signin.refused', { ...error.identity, client }, { reason: error.message, address: request.ip });
      const back = interaction && (await this.deny(interaction, 'The person could not sign in.'));
      return sendPage(reply, notAdmittedPage(error.message, back));
    }
  }

  private async grant(interaction: Interaction, person: Identity): Promise<string> {
    const { grants, admission, throttle } = this.services;
    const { client, resource, scopes } = await this.askOf(interaction);
    if (admission.isRevoked({ ...person, client: client.id })) {
      throw new NotAdmitted('This application has had its access revoked. Ask your administrator.', person);
    }
    await throttle.caller('grants', person);
    const { id } = await grants.create({ person, client: client.id, resource, scopes });
    return conclude(interaction, { login: { accountId: person.subject, remember: false }, consent: { grantId: id } });
  }

  private keyOf(state: string): string {
    return `login-visit:${this.services.state.keys.digest('login-visit', state)}`;
  }
}

async function conclude(interaction: Interaction, result: Interaction['result']): Promise<string> {
  interaction.result = result;
  await interaction.persist();
  return interaction.returnTo;
}
