import type { FastifyPluginAsync } from 'fastify';
import type { SignIn } from '../../oauth-server/sign-in.ts';
import { sendPage } from '../web-files.ts';

/**
 * The console's page. Its links are relative, so a proxy may add a prefix. With `signIn`, which is for the public port,
 * the page first leads through sign-in.
 */
export function consoleRoutes(signIn?: SignIn): FastifyPluginAsync {
  const hidden = { schema: { hide: true } };
  const page = { description: 'The page.', content: { 'text/html': { schema: { type: 'string' } } } };
  const schema = { summary: 'The console', tags: ['Gateway'], response: { 200: page } };

  return async (app) => {
    app.get('/console', { schema }, async (request, reply) => {
      // The public port ignores a final slash, under which the page's relative links would not resolve.
      if (/^\/console\/(\?|$)/.test(request.url)) return reply.redirect('../console');
      return signIn && !signIn.person(request, reply) ? reply : sendPage(reply, 'console');
    });
    if (signIn) return;
    app.get('/', hidden, (_request, reply) => reply.redirect('console'));
    app.get('/console/', hidden, (_request, reply) => reply.redirect('../console'));
  };
}
