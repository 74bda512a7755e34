import type { KoaContextWithOIDC, Provider } from 'oidc-provider';
import { noticeOf, noticePage, type Page, renderPage } from '../../pages/page.ts';
import { Fault } from '../../protocol/errors.ts';
import { PATHS } from '../paths.ts';
import { BASE_SCOPE, scopesIn } from '../scopes.ts';
import type { Services } from '../services.ts';
import { EXPIRED, refusedRequestPage } from '../views.ts';

/** RFC 6749 §3.1: any other is ignored. That includes OpenID's, which hosts send by habit. */
const PARAMETERS = new Set([
  'response_type',
  'client_id',
  'redirect_uri',
  'state',
  'scope',
  'resource',
  'code_challenge',
  'code_challenge_method',
]);

/** Fits hosts' requests to oidc-provider, and its failures to people. */
export function adaptAuthorization(provider: Provider, services: Services): void {
  provider.use(async (ctx, next) => {
    if (!ctx.path.startsWith(PATHS.authorize)) return next();
    ctx.querystring = tidy(ctx.querystring);
    await next();
    const page = failurePage(ctx as KoaContextWithOIDC, services);
    if (!page) return;
    const { status, headers, markup } = renderPage(page);
    ctx.remove('location');
    ctx.set({ ...headers, ...(ctx.state.failure instanceof Fault && ctx.state.failure.details.headers) });
    ctx.status = status;
    ctx.body = markup;
  });
}

function tidy(querystring: string): string {
  const given = [...new URLSearchParams(querystring)];
  const query = new URLSearchParams(
    given.filter(([name, value]) => PARAMETERS.has(name) || (name === 'prompt' && value === 'none')),
  );
  query.set('scope', [...scopesIn(query.getAll('scope').join(' '), []), BASE_SCOPE].join(' '));
  return query.toString();
}

function failurePage(ctx: KoaContextWithOIDC, { clients, telemetry }: Services): Page | undefined {
  const { failure } = ctx.state;
  if (failure && !failure.expose) return noticePage(noticeOf(failure, telemetry.log));
  if (failure?.name === 'SessionNotFound') return noticePage(EXPIRED);
  if (failure) return refusedRequestPage(failure.error, failure.error_description);

  // Anyone can register a client, so an error that went straight to its site would make this an open redirect.
  const location = ctx.response.get('location');
  if (ctx.oidc?.route !== 'authorization' || !ctx.oidc.client || ctx.oidc.entities.Interaction) return undefined;
  if (clients.trustsRedirect(ctx.oidc.client.clientId, ctx.oidc.params?.redirect_uri as string)) return undefined;
  const { hash, search } = new URL(location);
  const answer = new URLSearchParams(hash.slice(1) || search);
  return refusedRequestPage(answer.get('error'), answer.get('error_description'), location);
}
