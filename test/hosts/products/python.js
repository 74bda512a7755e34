import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { install } from '../install.js';
import { PEERS } from '../peers.js';

const SCRIPT = fileURLToPath(new URL('python-host.py', import.meta.url));

/**
 * Starts a Python client, of the library `mcp` or `fastmcp`. It speaks HTTP+SSE to a URL under `/sse`, and signs in
 * unless it has a `token`. `ask` calls a method of its session, and resolves with the result or with `{ error }`.
 */
export function startPythonHost(workstation, library, url, token) {
  workstation.env.FASTMCP_CHECK_FOR_UPDATES = 'off';
  const child = workstation.run([`${install(PEERS.python)}/bin/python`, SCRIPT, library, url, token ?? ''], 'pipe');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    stop: child.stop,
    async ask(method, args = {}) {
      child.stdin.write(`${JSON.stringify([method, args])}\n`);
      const { value, done } = await lines.next();
      if (done) throw new Error(`Python exited:\n${workstation.output}`);
      return JSON.parse(value);
    },
  };
}

/** These keep their tokens in memory, so one process serves every chat. */
export const python =
  (library) =>
  ({ workstation, url, person }) => {
    const { ask } = startPythonHost(workstation, library, url);
    const chat = {
      tools: async () => (await ask('list_tools')).tools.map(({ name }) => name),
      call: async (name, args = {}) => JSON.stringify(await ask('call_tool', { name, arguments: args })),
      end: () => ask('disconnect'),
    };
    return {
      signIn: () => Promise.all([chat.tools(), workstation.openedUrl().then(person.visit)]),
      chat: async () => chat,
    };
  };
