import { api, serverPath } from './api.js';
import { h } from './dom.js';
import { ask, field, input, select, submit, textarea } from './forms.js';
import { toast } from './parts.js';

const CREDENTIALS = [
  ['', 'Only the headers below'],
  ['oauth', 'Each person connects their own account'],
  ['identity', 'A signed statement of who is calling'],
];

export function addServer() {
  const fields = [
    field('Name', input('name', { required: true, placeholder: 'wiki' }), 'It is served at /mcp/<name>.'),
    field('URL', input('url', { type: 'url', required: true, placeholder: 'https://wiki.example.com/mcp' })),
    field('Credentials', select('auth', CREDENTIALS)),
    field(
      'Headers',
      textarea('headers', 'x-api-key: …'),
      'One on each line. They are stored encrypted and never shown again.',
    ),
    h('label.check', input('pin', { type: 'checkbox' }), 'Serve only the definitions that an admin has approved'),
  ];
  ask('Add a server', fields, submit('Add server'), async ({ name, url, auth, headers, pin }) => {
    const body = { url, headers: headersIn(headers), pin: Boolean(pin), ...(auth && { auth: { type: auth } }) };
    const added = await api(serverPath(name), { method: 'PUT', body, headers: { 'if-none-match': '*' } });
    toast(`Added ${added.name}.`);
    location.hash = `#/servers/${added.name}`;
  });
}

function headersIn(text) {
  const lines = text.split('\n').filter((line) => line.trim());
  const pairs = lines.map((line, index) => {
    const [, name, value] = /^\s*([^\s:]+)\s*:(.*)$/.exec(line) ?? [];
    if (!name) throw new Error(`Header ${index + 1} must be written as "name: value".`);
    return [name, value.trim()];
  });
  return Object.fromEntries(pairs);
}
