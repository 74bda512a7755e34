import { once } from 'node:events';
import http from 'node:http';
import { createParser } from 'eventsource-parser';
import { stoppable } from './cleanup.js';
import { send } from './http.js';
import { until } from './until.js';

const GREETING = { protocolVersion: '2024-11-05', capabilities: {}, clientInfo: { name: 'sse-host', version: '1' } };

/** A host of the HTTP+SSE transport with no library in the way. `postTo` is the origin that gets its POSTs. */
export class SseHost {
  messages = [];
  #lastId = 0;

  static async connect(url, { token, postTo = new URL(url).origin }) {
    const [stream] = await once(http.get(url, { headers: { authorization: `Bearer ${token}` } }), 'response');
    const host = Object.assign(new SseHost(), { token, postTo, stream });
    const parser = createParser({
      onEvent({ event, data }) {
        if (event === 'endpoint') host.path = data;
        else host.messages.push(JSON.parse(data));
      },
    });
    stream
      .setEncoding('utf8')
      .on('data', parser.feed)
      .on('error', () => {});
    stoppable(() => stream.destroy());
    await until(() => host.path, `the endpoint event (${stream.statusCode})`);
    await host.request('initialize', GREETING);
    await host.post({ method: 'notifications/initialized' });
    return host;
  }

  /** Resolves with the HTTP reply. */
  post(message, { token = this.token, path = this.path } = {}) {
    const headers = { authorization: token ? `Bearer ${token}` : undefined };
    return send(this.postTo + path, { agent: false, headers, body: { jsonrpc: '2.0', ...message } });
  }

  /** Resolves with the response on the stream. */
  async request(method, params) {
    const id = ++this.#lastId;
    const { status, text } = await this.post({ id, method, params });
    if (status !== 202) throw new Error(`${method} got ${status}: ${text}`);
    return until(() => this.messages.find((message) => message.id === id && !message.method));
  }

  call(name, args = {}) {
    return this.request('tools/call', { name, arguments: args });
  }
}
