// The limit of Portico's libraries: bytes from Node's HTTP server to undici and back, batched as Portico batches them.
import { createServer } from 'node:http';
import { Pool } from 'undici';
import { afterReads } from '../../dist/runtime/after-reads.js';

const { PORT, UPSTREAM } = process.env;
const pool = new Pool(UPSTREAM, { headersTimeout: 0, bodyTimeout: 0 });

function forward({ url: path, method, headers }, body, response) {
  const chunks = [];
  pool.dispatch(
    { path, method, body, headers: ['content-type', 'application/json', 'mcp-method', headers['mcp-method']] },
    {
      onRequestStart() {},
      onResponseStart(_, status, { 'content-type': type }) {
        response.statusCode = status;
        response.setHeader('content-type', type ?? 'text/plain');
      },
      onResponseData: (_, chunk) => chunks.push(chunk),
      onResponseEnd: () => afterReads(() => response.end(Buffer.concat(chunks))),
      onResponseError: () => response.destroy(),
    },
  );
}

createServer((request, response) =>
  afterReads(async () => {
    forward(request, request.complete ? request.read() : Buffer.concat(await request.toArray()), response);
  }),
).listen(Number(PORT), '127.0.0.1');
