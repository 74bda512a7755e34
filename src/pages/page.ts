import { createHash } from 'node:crypto';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { Fault } from '../protocol/errors.ts';
import type { Log } from '../telemetry/log.ts';
import { type Content, Html, html } from './html.ts';
import { STYLE } from './style.ts';

const MAX_FORM_BYTES = 16 * 1024;
const STYLE_HASH = createHash('sha256').update(STYLE).digest('base64');
const POLICY = `default-src 'none'; style-src 'sha256-${STYLE_HASH}'; base-uri 'none'; frame-ancestors 'none'`;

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

export function renderPage({ title, body, status = 200, leavesSite = false }: Page) {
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
<header>Portico</header>
<main>
<h1>${title}</h1>
${body}
</main>
</body>
</html>`;
  return { status, headers, markup };
}

export function sendPage(reply: FastifyReply, page: Page): FastifyReply {
  const { status, headers, markup } = renderPage(page);
  return reply.code(status).headers(headers).send(markup);
}

/** Makes a plugin's routes read forms, and answer whatever they throw with a page. */
export function servePages(app: FastifyInstance, log: Log): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(
    'application/x-www-form-urlencoded',
    { parseAs: 'string', bodyLimit: MAX_FORM_BYTES },
    (_request, body, done) => done(null, Object.fromEntries(new URLSearchParams(body as string))),
  );
  app.setErrorHandler((error, _request, reply) => {
    if (error instanceof Fault) reply.headers(error.details.headers ?? {});
    return sendPage(reply, noticePage(noticeOf(error, log)));
  });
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
  return (request.body as Record<string, string> | undefined)?.[name] ?? '';
}

export function noticePage({ status, title, message }: Notice): Page {
  return { status, title, body: html`<p>${message}</p>` };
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
