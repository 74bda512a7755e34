import type { FastifyInstance, FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify';
import { callerOf } from '../auth/caller.ts';
import { signsPeopleIn } from '../auth/metadata.ts';
import { covers, type TokenHolder } from '../auth/revocations/revocation.ts';
import { Notice } from '../pages/page.ts';
import { type Caller, callerKey } from '../protocol/call.ts';
import { pageRoutes } from './authorization/page-routes.ts';
import { ClientRegistry } from './clients/client-registry.ts';
import { oauthRoutes } from './endpoints/routes.ts';
import { Events } from './events.ts';
import { Assertions } from './grants/assertions.ts';
import { type SignedInHost, signedInHost } from './grants/grant-record.ts';
import { Grants } from './grants/grants.ts';
import { Admission } from './login/admission.ts';
import { BrowserSessions, type Visitor } from './login/browser-sessions.ts';
import { ConfirmedPeople } from './login/confirmed-people.ts';
import type { Identity } from './login/identity.ts';
import { Logins } from './login/logins.ts';
import { OneTimeCodes } from './login/one-time-codes.ts';
import type { SignInParts } from './parts.ts';
import { PATHS } from './paths.ts';
import { unguardedScopes } from './scopes.ts';
import type { Services } from './services.ts';
import { createThrottle } from './throttle.ts';

const REVOKED = 'An admin revoked it.';

/** Someone who is signed in to the gateway's own pages. */
export interface Person extends Visitor {
  /** The same as the `key` of the callers that their tokens stand for. */
  readonly key: string;
  /** What pages call them. */
  readonly name: string;
  /** Every form must carry it, in a `csrfField`. */
  readonly csrf: string;
}

/** The built-in authorization server. */
export class SignIn {
  /** Whether a browser can sign in. It cannot when there are only external `auth.issuers`. */
  readonly available: boolean;
  private readonly services: Services;
  private readonly confirmed: ConfirmedPeople;

  constructor(parts: SignInParts) {
    const { config, state, outbound, telemetry, auth } = parts;
    const events = new Events(telemetry);
    const admission = new Admission(config, auth.revocations);
    const grants = new Grants(state, config.auth.lifetimes, auth.revocations, events);
    const logins = config.auth.login && new Logins(config.auth.login, parts, admission);
    this.available = signsPeopleIn(config);
    this.confirmed = new ConfirmedPeople(logins, config.auth.lifetimes.accessToken);
    this.services = {
      ...parts,
      events,
      admission,
      grants,
      logins,
      assertions: new Assertions(parts, admission),
      browsers: new BrowserSessions(config, state.keys),
      clients: new ClientRegistry(config.auth, outbound, telemetry.log),
      codes: new OneTimeCodes(state),
      throttle: createThrottle(state.store, config.auth.signInLimit),
      hasEndpoint: parts.hasEndpoint ?? (() => true),
    };
    const scopes = unguardedScopes(config);
    if (scopes.length > 0) {
      const advice = 'To keep them for some people, list those in auth.grants.';
      telemetry.log.warn({ scopes }, `Rules ask for scopes that anyone who signs in can approve. ${advice}`);
    }
    auth.revocations.onAdded(async (revocation) => {
      const matches = (holder: TokenHolder) => covers(revocation, admission.asInToken(holder));
      await grants.deleteWhere(matches, REVOKED);
      // A grant knows the person as of its last refresh. Their login may know an address that it and its tokens lack.
      await logins?.deleteWhere(matches, async (person) => {
        for (const grant of await grants.of(person)) await grants.end(grant, REVOKED);
      });
    });
  }

  readonly routes: FastifyPluginAsync = async (app) => {
    const { clients, enterprise } = this.services.config.auth;
    if (this.available) app.register(pageRoutes(this.services));
    if (this.available || enterprise.length > 0 || Object.keys(clients).length > 0) {
      app.register(oauthRoutes(this.services));
    }
  };

  /** Puts the routes that `app` goes on to add under `auth.signInLimit`. It is for those that strangers can reach. */
  limitRequests(app: FastifyInstance): Promise<void> {
    return this.services.throttle.limitRequests(app);
  }

  /** Whether this caller could open a link and be known there as the same person. */
  canSignIn(caller: Pick<Caller, 'issuer' | 'machine'>): boolean {
    return this.available && !caller.machine && caller.issuer === this.services.admission.issuer;
  }

  /**
   * The person in this browser, for routes under `servePages`. With `undefined`, the reply has been sent: it leads to
   * sign-in, and then back to this URL. A form without the right `csrf`, or from someone signed out, throws a `Notice`.
   */
  person(request: FastifyRequest, reply: FastifyReply): Person | undefined {
    const { config, browsers, admission } = this.services;
    if (!this.available) {
      throw new Notice(501, 'This page needs sign-in', 'Ask your administrator to set auth.login on this gateway.');
    }
    if (request.method !== 'GET') browsers.checkForm(request);
    const visitor = browsers.visitor(request);
    if (visitor?.issuer === admission.issuer && !admission.isRevoked(visitor)) {
      const { issuer, subject, email } = visitor;
      return {
        ...visitor,
        key: callerKey(issuer, subject),
        name: email ?? subject,
        csrf: browsers.csrfToken(request, reply),
      };
    }
    if (request.method !== 'GET')
      throw new Notice(403, 'You are signed out', 'Try again, and you will be asked to sign in.');
    reply.redirect(`${config.publicUrl}${PATHS.login}?${new URLSearchParams({ next: request.url })}`, 303);
    return undefined;
  }

  /** The person in this browser, with claims no older than an access token's. It checks no form and sends no reply. */
  async confirmedPerson(request: FastifyRequest): Promise<Identity | undefined> {
    const { browsers, admission } = this.services;
    const session = browsers.visitor(request);
    const person = session?.issuer === admission.issuer ? await this.confirmed.of(session) : undefined;
    return person && !admission.isRevoked(person) ? person : undefined;
  }

  /** Removes the session cookie from this browser. The person's hosts, and their session at the provider, stay. */
  signOut(reply: FastifyReply): void {
    this.services.browsers.forget(reply);
  }

  /** The caller that a person's tokens would be, but for a client and scopes. Groups can outgrow a cookie. */
  async asCaller(person: Person): Promise<Caller> {
    const { issuer, subject, email } = person;
    const claims = (await this.services.logins?.lastSeen(person))?.claims;
    return callerOf({ issuer, trustEmail: true }, { ...claims, sub: subject, email }, '', Infinity) as Caller;
  }

  /** The hosts that a person has signed in with, most recently used first. */
  async hostsOf(person: Pick<Identity, 'issuer' | 'subject'>): Promise<SignedInHost[]> {
    const grants = (await this.services.grants.of(person)).filter(({ generation }) => generation > 0);
    return grants.map(signedInHost).sort((a, b) => b.lastUsedAt - a.lastUsedAt);
  }

  /** When the grant behind a caller's token ends: 0 if it is gone, and `Infinity` if the token came from none. */
  async grantEndOf({ claims: { iss, sid } }: Caller): Promise<number> {
    if (iss !== this.services.config.publicUrl || typeof sid !== 'string') return Infinity;
    return (await this.services.grants.find(sid))?.expiresAt ?? 0;
  }

  /** Ends one of a person's grants, with its tokens. `false` when they have none with that id. */
  async signOutHost({ issuer, subject }: Pick<Identity, 'issuer' | 'subject'>, id: string): Promise<boolean> {
    const { grants } = this.services;
    const grant = await grants.find(id);
    if (grant?.person.issuer !== issuer || grant.person.subject !== subject) return false;
    await grants.end(grant, 'The person signed the host out.');
    return true;
  }

  /** A caller's access token at the login provider. `undefined` when they have none, or must sign in again. */
  async providerToken(caller: Pick<Caller, 'issuer' | 'subject'>): Promise<string | undefined> {
    const { logins, admission } = this.services;
    return caller.issuer === admission.issuer ? logins?.accessToken(caller) : undefined;
  }

  close(): void {
    this.services.assertions.close();
  }
}
