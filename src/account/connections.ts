import type { FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify';
import { PerUser } from '../credentials/connect/per-user.ts';
import { Declined } from '../credentials/faults.ts';
import { CONNECTIONS_PATH } from '../credentials/sources/oauth/urls.ts';
import { PersonalValues } from '../credentials/sources/personal/personal-values.ts';
import type { Person } from '../oauth-server/sign-in.ts';
import { field, Notice, sendPage, servePages } from '../pages/page.ts';
import type { Caller } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import type { Server } from '../upstream/server.ts';
import { connectionsPage, connectPage } from './connection-views.ts';
import type { AccountParts } from './parts.ts';
import { inputName, personalPage } from './personal-form.ts';
import { SCHEMAS } from './route-schemas.ts';

const SERVER_PATH = `${CONNECTIONS_PATH}/:server`;
const START_AGAIN = 'Ask your application for a new link, or open /connections on this gateway.';

type Handler = (request: FastifyRequest, reply: FastifyReply, person: Person) => Promise<unknown>;

/** The pages on which a signed-in person connects and disconnects their accounts at servers. */
export function connectionRoutes(parts: AccountParts): FastifyPluginAsync {
  const { config, registry, pipeline, signIn, telemetry } = parts;
  const overview = config.publicUrl + CONNECTIONS_PATH;

  const signedIn = (handler: Handler) => async (request: FastifyRequest, reply: FastifyReply) => {
    const person = signIn.person(request, reply);
    return person ? handler(request, reply, person) : reply;
  };

  function serverOf(request: FastifyRequest): PerUser {
    const upstream = registry.get((request.params as { server: string }).server)?.upstream;
    if (upstream instanceof PerUser) return upstream;
    throw nothingHere();
  }

  /** Whether rules show the server to this person. If they depend on the OAuth client, the host's link is needed. */
  function isShown({ accounts }: PerUser, caller: Caller): boolean {
    try {
      pipeline.checkEndpoint(caller, accounts.server);
      return true;
    } catch {
      return false;
    }
  }

  /** The scopes that a link asks for. Elicitation, "Phishing": only the person whom it was made for may use it. */
  async function scopesOf(link: string, server: PerUser, person: Person): Promise<readonly string[]> {
    if (link === '') {
      // Rules may depend on the OAuth client, so one who has connected by a link can always come back.
      if (isShown(server, await signIn.asCaller(person)) || (await server.accounts.read(person.key))) return [];
      throw nothingHere();
    }
    const invitation = server.prompts.open(link);
    if (!invitation) throw new Notice(400, 'That link has expired', START_AGAIN);
    if (invitation.caller === person.key) return invitation.scopes;
    const advice =
      'If someone sent it to you, close this page. If it is yours, open it in a private window, and sign in with the account that your application uses.';
    throw new Notice(403, 'This link is for someone else', `You are signed in as ${person.name}. ${advice}`);
  }

  /** The page for a failed connection. The cause may name internal addresses, so it goes only to the log. */
  function failure({ accounts: { server } }: PerUser, { issuer, subject, email }: Person, error: unknown): unknown {
    if (error instanceof Fault && error.kind === 'unavailable') return error;
    const code = error instanceof Declined ? error.code : undefined;
    telemetry.audit.event('connection.failed', { issuer, subject, email, server, reason: code });
    const title = `${server} was not connected`;
    if (code === 'access_denied') return new Notice(403, title, `Access was not allowed there. ${START_AGAIN}`);
    telemetry.log.warn({ err: error, server }, 'An account could not be connected.');
    const what = code ? `Its sign-in service answered ${code}.` : 'Its sign-in service could not be used.';
    return new Notice(502, title, `${what} Try again. If it goes on, the gateway's log tells your administrator why.`);
  }

  async function sendForm(
    reply: FastifyReply,
    person: Person,
    values: PersonalValues,
    link: string,
    problems?: Map<string, string>,
  ) {
    const entered = await values.enteredBy(person.key);
    return sendPage(reply, personalPage(person, values, { publicUrl: config.publicUrl, link, entered, problems }));
  }

  /** A post that names no value, such as a Connect button's, asks for the form. */
  async function saveValues(request: FastifyRequest, reply: FastifyReply, person: Person, values: PersonalValues) {
    const link = field(request, 'link');
    if (!values.fields.some(({ name }) => inputName(name) in (request.body as object)))
      return sendForm(reply, person, values, link);
    const problems = await values.save(person, (name) => field(request, inputName(name)));
    if (problems.size > 0) return sendForm(reply, person, values, link, problems);
    return reply.redirect(`${overview}?connected=${values.server}`, 303);
  }

  const list: Handler = async (request, reply, person) => {
    const caller = await signIn.asCaller(person);
    const rowsOf = async ({ name, upstream }: Server) => {
      if (!(upstream instanceof PerUser)) return [];
      const connection = await upstream.accounts.read(person.key);
      return connection || isShown(upstream, caller)
        ? [{ server: name, connection, isPersonal: !upstream.connector }]
        : [];
    };
    const rows = (await Promise.all(registry.servers().map(rowsOf))).flat();
    return sendPage(reply, connectionsPage(person, rows, config.publicUrl, queryOf(request).get('connected')));
  };

  const offer: Handler = async (request, reply, person) => {
    const [server, link] = [serverOf(request), queryOf(request).get('link') ?? ''];
    const scopes = await scopesOf(link, server, person);
    if (server.accounts instanceof PersonalValues) return sendForm(reply, person, server.accounts, link);
    return sendPage(reply, connectPage(person, server.accounts.server, scopes, link));
  };

  const begin: Handler = async (request, reply, person) => {
    const server = serverOf(request);
    const scopes = await scopesOf(field(request, 'link'), server, person);
    if (server.accounts instanceof PersonalValues) return saveValues(request, reply, person, server.accounts);
    const url = await connectorOf(server)
      .begin(person, scopes)
      .catch((error) => Promise.reject(failure(server, person, error)));
    return reply.redirect(url.href, 303);
  };

  const complete: Handler = async (request, reply, person) => {
    const server = serverOf(request);
    const connected = await connectorOf(server)
      .complete(person, queryOf(request).toString())
      .catch((error) => Promise.reject(failure(server, person, error)));
    if (!connected) throw new Notice(400, 'That attempt has expired, or was not yours', START_AGAIN);
    return reply.redirect(`${overview}?connected=${server.accounts.server}`, 303);
  };

  const disconnect: Handler = async (request, reply, person) => {
    await serverOf(request).accounts.disconnect(person.key);
    return reply.redirect(overview, 303);
  };

  return async (app) => {
    servePages(app, telemetry.log);
    await signIn.limitRequests(app);
    app.get(CONNECTIONS_PATH, { schema: SCHEMAS.list }, signedIn(list));
    app.get(SERVER_PATH, { schema: SCHEMAS.offer }, signedIn(offer));
    app.post(SERVER_PATH, { schema: SCHEMAS.begin }, signedIn(begin));
    app.get(`${SERVER_PATH}/callback`, { schema: SCHEMAS.callback }, signedIn(complete));
    app.post(`${SERVER_PATH}/disconnect`, { schema: SCHEMAS.disconnect }, signedIn(disconnect));
  };
}

function connectorOf({ connector }: PerUser) {
  if (!connector) throw nothingHere();
  return connector;
}

function nothingHere(): Notice {
  return new Notice(404, 'There is nothing to connect here', START_AGAIN);
}

function queryOf({ url }: FastifyRequest): URLSearchParams {
  return new URL(url, 'http://gateway').searchParams;
}
