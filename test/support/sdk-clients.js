import { stoppable } from './cleanup.js';
import { VERSION } from './modern-host.js';

const INFO = { name: 'test-host', version: '1.0.0' };

/**
 * The official 2.x client, pinned to 2026-07-28. Options: `token`, `headers`, `capabilities`, `prepare(client)` to set
 * handlers before it connects, and `transport` for more of the transport's options. The rest go to the client.
 */
export async function connectModern(url, options = {}) {
  const sdk = await import('@modelcontextprotocol/client');
  return connect(sdk, url, { versionNegotiation: { mode: { pin: VERSION } }, ...options });
}

/** The official 1.x client, which speaks 2025-11-25. It takes the same options. */
export async function connectLegacy(url, options = {}) {
  const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
  const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/sdk/client/streamableHttp.js');
  return connect({ Client, StreamableHTTPClientTransport }, url, options);
}

/** The official 1.x client over HTTP+SSE, at a URL under `/sse`. It takes the same options. */
export async function connectSse(url, options = {}) {
  const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
  const { SSEClientTransport } = await import('@modelcontextprotocol/sdk/client/sse.js');
  return connect({ Client }, url, options, SSEClientTransport);
}

async function connect(
  sdk,
  url,
  { token, headers, prepare, transport, ...options },
  Transport = sdk.StreamableHTTPClientTransport,
) {
  const client = new sdk.Client(INFO, options);
  await prepare?.(client);
  const requestInit = { headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers } };
  stoppable(() => client.close());
  await client.connect(new Transport(new URL(url), { requestInit, ...transport }));
  return client;
}
