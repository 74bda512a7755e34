import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { stoppable } from './cleanup.js';
import { LOOPBACK } from './ports.js';

/** An OpenAPI 3.1 document with these paths. */
export function documentOf(paths, rest = {}) {
  return { openapi: '3.1.0', info: { title: 'Orders', version: '1.0.0' }, paths, ...rest };
}

/**
 * A REST service that serves `document` at /openapi.json, and records every other request in `requests`. It answers
 * with `{ status, headers, body }` from `answer(request)`, which a test may replace.
 */
export async function startRestService(document) {
  const service = { document, documentRequests: [], requests: [], answer: () => ({}) };
  service.answerDocument = () => ({ body: service.document });
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: await buffer(incoming) };
    const isDocument = url === '/openapi.json';
    (isDocument ? service.documentRequests : service.requests).push(request);
    const reply = await (isDocument ? service.answerDocument(request) : service.answer(request));
    const { status = 200, body = { ok: true } } = reply;
    response.writeHead(status, { 'content-type': 'application/json', ...reply.headers });
    response.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  service.start = (port = server.port) => new Promise((resolve) => server.listen(port ?? 0, LOOPBACK, resolve));
  service.stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  await service.start();
  server.port = server.address().port;
  service.url = `http://${LOOPBACK}:${server.port}`;
  service.documentUrl = `${service.url}/openapi.json`;
  stoppable(service.stop);
  return service;
}
