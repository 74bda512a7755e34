import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import type { FastifyPluginAsync, FastifyReply } from 'fastify';
import type { SignIn } from '../../oauth-server/sign-in.ts';
import { HEADERS } from '../web-files.ts';

const FOLDER = new URL('../../../assets/console/', import.meta.url);

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/**
 * The console's files hold no data, so they need no token. Its links are relative, so a proxy may add a prefix. With
 * `signIn`, which is for the public port, the page first leads through sign-in.
 */
export function consoleRoutes(signIn?: SignIn): FastifyPluginAsync {
  const send = async (reply: FastifyReply, file: string) => {
    const type = TYPES[extname(file)];
    if (!type || !(await readdir(FOLDER)).includes(file)) return reply.callNotFound();
    const content = await readFile(new URL(file, FOLDER));
    return reply
      .headers({ ...HEADERS, 'cache-control': 'no-cache' })
      .type(type)
      .send(content);
  };
  const hidden = { schema: { hide: true } };
  const page = { description: 'The page.', content: { 'text/html': { schema: { type: 'string' } } } };
  const schema = { summary: 'The console', tags: ['Gateway'], response: { 200: page } };

  return async (app) => {
    app.get('/console', { schema }, async (request, reply) => {
      // The public port ignores a final slash, under which the page's relative links would not resolve.
      if (/^\/console\/(\?|$)/.test(request.url)) return reply.redirect('../console');
      return signIn && !signIn.person(request, reply) ? reply : send(reply, 'index.html');
    });
    if (!signIn) app.get('/', hidden, (_request, reply) => reply.redirect('console'));
    app.get<{ Params: { file: string } }>('/console/:file', hidden, ({ params: { file } }, reply) =>
      file === '' ? reply.redirect('../console') : send(reply, file),
    );
  };
}
