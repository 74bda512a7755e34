import { createHash } from 'node:crypto';
import formbody from '@fastify/formbody';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { Fault } from '../protocol/errors.ts';
import type { Log } from '../telemetry/log.ts';
import { type Content, Html, html } from './html.ts';
import { MARK, STYLE } from './style.ts';

const MAX_FORM_BYTES = 16 * 1024;
const STYLE_HASH = createHash('sha256').update(STYLE).digest('base64');
const POLICY = `default-src 'none'; style-src 'sha256-${STYLE_HASH}'; base-uri 'none'; frame-ancestors 'none'`;

/** Where someone goes when nothing better is known, below `publicUrl`. */
export const HOME = { label: 'Go to the portal', path: '' };

export type Link = readonly [label: string, href: string];

export interface Page {
  /** The document's title and its heading. */
  title: string;
  body: Html;
  status?: number;
  /**
   * A form on the page ends in a redirect to another site. Browsers hold every hop of it to `form-action`, and a
   * provider's hops cannot be known, so such a page goes without that directive.
   */
  leavesSite?: boolean;
}

/** Thrown to end a page's request. The message is shown to the person, and says what to do next. */
export class Notice extends Error {
  constructor(
    readonly status: number,
    readonly title: string,
    message: string,
  ) {
    super(message);
  }
}

function renderPage({ title, body, status = 200, leavesSite = false }: Page, home: string) {
  const headers = {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': leavesSite ? POLICY : `${POLICY}; form-action 'self'`,
    'cache-control': 'no-store',
    // With `no-referrer`, browsers send a form's `Origin` as "null".
    'referrer-policy': 'same-origin',
    'x-content-type-options': 'nosniff',
    'x-frame-options': 'DENY',
  };
  const { markup } = html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Portico</title>
<style>${new Html(STYLE)}</style>
</head>
<body>
<header><a href="${home}">${new Html(MARK)}Portico</a></header>
<main>
<h1>${title}</h1>
${body}
</main>
</body>
</html>`;
  return { status, headers, markup };
}

export function sendPage(reply: FastifyReply, page: Page): FastifyReply {
  const { status, headers, markup } = renderPage(page, homeFrom(reply.request));
  return reply.code(status).headers(headers).send(markup);
}

/** Makes a plugin's routes read forms and no other kind of body. */
export function readForms(app: FastifyInstance, bodyLimit: number): void {
  app.removeAllContentTypeParsers();
  app.register(formbody, { bodyLimit });
}

/** Makes a plugin's routes read forms, and answer whatever they throw with a page. */
export function servePages(app: FastifyInstance, log: Log): void {
  readForms(app, MAX_FORM_BYTES);
  app.setErrorHandler((error, _request, reply) => sendFailure(reply, error, log));
}

/** Shows what went wrong, and `links` to go on with. By default they lead to another try, where that may help, and home. */
export function sendFailure(reply: FastifyReply, error: unknown, log: Log, links?: readonly Link[]): FastifyReply {
  if (error instanceof Fault) reply.headers(error.details.headers ?? {});
  const { status, title, message } = noticeOf(error, log);
  const body = html`<p>${message}</p>${actions(links ?? usualLinks(reply.request, status))}`;
  return sendPage(reply, { status, title, body });
}

/** The link to the portal. It is relative, since a proxy may have taken a prefix off the path. */
function homeFrom({ url }: FastifyRequest): string {
  const [path = ''] = url.split('?');
  return `./${'../'.repeat(path.split('/').length - 2)}${HOME.path}`;
}

function usualLinks(request: FastifyRequest, status: number): Link[] {
  const { method, headers } = request;
  const home: Link = [HOME.label, homeFrom(request)];
  if (status === 501) return [];
  if (method === 'GET') return status >= 429 ? [['Try again', ''], home] : [home];
  const form = URL.parse(headers.referer ?? '');
  const canRetry = form && (status === 403 || status >= 429);
  return canRetry ? [['Try again', form.pathname.replace(/^\/+/, '/') + form.search], home] : [home];
}

/** A row of links that look like buttons. The first is the one to press. */
export function actions(links: readonly Link[]): Content {
  const buttons = links.map(
    ([label, href], index) => html`<a class="button${index === 0 && ' primary'}" href="${href}">${label}</a>`,
  );
  return links.length > 0 && html`<div class="actions">${buttons}</div>`;
}

/** One entry of a `<dl>`. */
export function row(term: string, value: Content, note?: Content): Html {
  return html`<div><dt>${term}</dt><dd>${value}${note && html`<small>${note}</small>`}</dd></div>`;
}

/** What every form must hold. */
export function csrfField({ csrf }: { csrf: string }): Html {
  return html`<input type="hidden" name="csrf" value="${csrf}">`;
}

/** A field of the posted form, or the empty string. */
export function field(request: FastifyRequest, name: string): string {
  const value = (request.body as Record<string, unknown> | undefined)?.[name];
  return typeof value === 'string' ? value : '';
}

export function noticeOf(error: unknown, log: Log): Notice {
  if (error instanceof Notice) return error;
  // OAuth's errors, and Fastify's own refusals, such as a form that is too large.
  const {
    statusCode = 500,
    message,
    error_description,
  } = error as Error & { statusCode?: number; error_description?: string };
  if (statusCode < 500) return new Notice(statusCode, 'That request cannot be accepted', error_description ?? message);

  const fault = Fault.from(error);
  if (fault.cause) log[fault.kind === 'internal' ? 'error' : 'warn']({ err: fault.cause }, fault.message);
  const passing = fault.kind === 'unavailable' || fault.kind === 'rate_limited';
  const title = passing ? 'Try again in a moment' : 'Something went wrong';
  return new Notice(fault.status === 200 ? 500 : fault.status, title, fault.message);
}
