import { once } from 'node:events';
import http from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { listen } from './ports.js';

const withoutHopHeaders = ({ connection, 'keep-alive': _, ...headers }) => headers;

/**
 * Sends each request to the next of `targets` (origins), streaming both ways and keeping `Host`. `token` is added to
 * requests that have none. With `skipDown`, a target that refuses the connection loses its turn; otherwise the host
 * gets 502. All three can be changed later.
 */
export async function startBalancer({ targets = [], token, skipDown = true, port } = {}) {
  const balancer = { targets, token, skipDown };
  let turn = 0;

  // One connection per request, so that none is ever sent into a socket that a dead replica left behind.
  async function dial() {
    for (let left = balancer.skipDown ? balancer.targets.length : 1; left > 0; left--) {
      const target = new URL(balancer.targets[turn++ % balancer.targets.length]);
      const socket = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
      if (await once(socket, 'connect').catch(() => false)) return socket;
    }
  }

  async function forward(request, response) {
    const socket = await dial();
    if (response.destroyed) return socket?.destroy();
    if (!socket) return response.writeHead(502).end();
    const headers = { ...withoutHopHeaders(request.headers), connection: 'keep-alive' };
    if (balancer.token) headers.authorization ??= `Bearer ${balancer.token}`;
    const onward = http.request({ createConnection: () => socket, method: request.method, path: request.url, headers });
    onward.on('response', (reply) => {
      response.writeHead(reply.statusCode, withoutHopHeaders(reply.headers));
      if (!reply.headers['content-length']) response.flushHeaders();
      pipeline(reply, response, () => {});
    });
    onward.on('error', () => response.headersSent || response.writeHead(502).end());
    response.on('close', () => {
      socket.destroy();
      // A reply such as 413 can come before the body ends, and the host's next request waits behind the rest of it.
      request.unpipe(onward).resume();
    });
    request.pipe(onward);
  }

  const options = { keepAliveTimeout: 120_000, maxHeaderSize: 2 ** 20 };
  const { origin, stop } = await listen(http.createServer(options, forward), port);
  return Object.assign(balancer, { url: origin, stop });
}
