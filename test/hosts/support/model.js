import http from 'node:http';
import { json } from 'node:stream/consumers';
import { listen } from '../../support/ports.js';
import { MODEL_APIS } from './model-apis.js';

/**
 * Stands in for a host's model, in whichever API the host uses. Each request that offers tools is added to `turns`,
 * where it waits for the test to answer it. A turn has the `tools` on offer and the `result` of the last tool call.
 */
export async function startModel() {
  const turns = [];
  async function serve(request, response) {
    const api = MODEL_APIS.find(({ path }) => path.test(request.url));
    const body = await json(request).catch(() => undefined);
    if (!api || !body) return response.writeHead(404).end();
    const send = (events) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.end(
        events.map((each) => `${each.type ? `event: ${each.type}\n` : ''}data: ${JSON.stringify(each)}\n\n`).join(''),
      );
    };
    const tools = api.tools(body);
    // Hosts also ask for small things on the side, such as a title for the chat.
    if (tools.length === 0) return send(api.say('Test'));
    const id = `call_${turns.length}`;
    turns.push({
      tools,
      result: api.result(body),
      call: (name, args) => send(api.call(id, name, args)),
      say: (text) => send(api.say(text)),
    });
  }
  const { origin } = await listen(http.createServer(serve));
  return { url: origin, turns };
}
