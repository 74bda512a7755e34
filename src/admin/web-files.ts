import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { FastifyPluginAsync, FastifyReply } from 'fastify';

/** Where `npm run build` puts the web app. The path holds from both `src/` and `dist/`. */
const FOLDER = new URL('../../dist/web/', import.meta.url);

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/** With no Trusted Types policy allowed, the browser itself refuses to turn any text into markup or script. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  vary: 'accept-encoding',
};

const loaded = new Map<string, { plain: Buffer; gzipped: Buffer }>();

async function load(file: string) {
  const plain = await readFile(new URL(file, FOLDER));
  const content = { plain, gzipped: await promisify(gzip)(plain) };
  loaded.set(file, content);
  return content;
}

async function send(reply: FastifyReply, file: string, cacheControl: string) {
  const { plain, gzipped } = loaded.get(file) ?? (await load(file));
  reply.headers({ ...HEADERS, 'cache-control': cacheControl, 'content-type': TYPES[extname(file)] });
  const takesGzip = /\bgzip\b(?!;\s*q=0(?!\.\d*[1-9]))/.test(reply.request.headers['accept-encoding'] ?? '');
  return takesGzip ? reply.header('content-encoding', 'gzip').send(gzipped) : reply.send(plain);
}

/** Sends a page of the web app. It holds no data, so it needs no sign-in. */
export function sendPage(reply: FastifyReply, page: 'console' | 'portal'): Promise<FastifyReply> {
  return send(reply, `${page}.html`, 'no-cache');
}

/** Serves the pages' scripts, styles and images. Each name holds a hash of the content, so browsers may keep them. */
export const assetRoutes: FastifyPluginAsync = async (app) => {
  let names: string[] | undefined;
  app.get<{ Params: { file: string } }>('/assets/:file', { schema: { hide: true } }, async ({ params }, reply) => {
    names ??= await readdir(new URL('assets/', FOLDER));
    if (!names.includes(params.file)) return reply.callNotFound();
    return send(reply, `assets/${params.file}`, 'public, max-age=31536000, immutable');
  });
};
