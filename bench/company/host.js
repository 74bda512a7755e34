import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { ModernHost } from '../../test/support/modern-host.js';

const GREETING = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'bench', version: '1' } };

/** A host that parses as little as it can, so that thousands fit beside the servers. It retries nothing. */
export class Host {
  #agent = new http.Agent({ keepAlive: true });
  #session = {};
  #stream;
  /** Runs when the host is told that the tools have changed. */
  onChange = () => {};

  constructor(url, token, isModern) {
    Object.assign(this, { url, token, isModern });
  }

  /** Greets the gateway, listens and lists. Resolves with the number of tools. */
  async connect() {
    if (this.isModern) await this.request('server/discover');
    else {
      const { headers } = await this.request('initialize', GREETING);
      this.#session = { 'mcp-session-id': headers['mcp-session-id'], 'mcp-protocol-version': '2025-11-25' };
      await this.request('notifications/initialized');
    }
    this.#stream = await this.#open(this.isModern ? 'subscriptions/listen' : undefined, {
      notifications: { toolsListChanged: true },
    });
    this.#stream.on('error', () => {}).on('data', (chunk) => chunk.includes('tools/list_changed') && this.onChange());
    return this.list();
  }

  async list() {
    const { body } = await this.request('tools/list');
    let tools = 0;
    for (let at = body.indexOf('"inputSchema"'); at >= 0; at = body.indexOf('"inputSchema"', at + 1)) tools++;
    return tools;
  }

  async request(method, params) {
    const response = await this.#open(method, params);
    const body = await buffer(response);
    if (body.subarray(0, 60).includes('"error"')) throw new Error(`${method}: ${body}`);
    return { headers: response.headers, body };
  }

  /** Closes the connections that are not the stream, as a host's pool does after a while. */
  rest() {
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket.destroy();
  }

  close() {
    this.#agent.destroy();
  }

  async #open(method, params) {
    const id = method?.startsWith('notifications/') ? undefined : 1;
    const modern = new ModernHost(this.url, { token: this.token }).prepare(method ?? 'ping', params);
    const { authorization, accept } = modern.headers;
    const legacy = {
      headers: { authorization, accept, 'content-type': 'application/json', ...this.#session },
      body: method && JSON.stringify({ jsonrpc: '2.0', id, method, params }),
    };
    const { headers: all, body } = this.isModern ? modern : legacy;
    const headers = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
    const request = http.request(this.url, { method: method ? 'POST' : 'GET', headers, agent: this.#agent });
    const [response] = await once(request.on('error', () => {}).end(body), 'response');
    if (response.statusCode >= 300) throw new Error(`${method ?? 'GET'}: ${response.resume().statusCode}`);
    return response;
  }
}
