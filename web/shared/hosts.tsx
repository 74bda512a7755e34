import { Copyable } from './components/copyable.tsx';
import { Notice } from './components/status.tsx';
import { json } from './format.ts';

/** An endpoint, and the name under which a host is to list it. */
interface Endpoint {
  url: string;
  name: string;
}

interface Host {
  host: string;
  steps: (endpoint: Endpoint) => string;
  snippet: (endpoint: Endpoint) => string;
  /** A link that opens the host, which then asks whether to add the endpoint. */
  installLink?: (endpoint: Endpoint) => string;
  inCloud?: boolean;
}

/** The recipes of docs/hosts.md. */
const HOSTS: readonly Host[] = [
  {
    host: 'VS Code',
    steps: () => 'Use the link, or put this in .vscode/mcp.json.',
    snippet: ({ url, name }) => json({ servers: { [name]: { type: 'http', url } } }),
    // https://code.visualstudio.com/api/extension-guides/ai/mcp
    installLink: ({ url, name }) =>
      `vscode:mcp/install?${encodeURIComponent(JSON.stringify({ name, type: 'http', url }))}`,
  },
  {
    host: 'Cursor',
    steps: () => 'Use the link, or put this in ~/.cursor/mcp.json.',
    snippet: ({ url, name }) => json({ mcpServers: { [name]: { url } } }),
    // https://cursor.com/docs/mcp/install-links
    installLink: ({ url, name }) =>
      `cursor://anysphere.cursor-deeplink/mcp/install?${new URLSearchParams({ name, config: btoa(JSON.stringify({ url })) })}`,
  },
  {
    host: 'Claude',
    steps: () => 'Under Connectors in the settings, add a custom connector with this URL.',
    snippet: ({ url }) => url,
    inCloud: true,
  },
  {
    host: 'ChatGPT',
    steps: () => 'Under Apps in the settings, turn on developer mode. Create an app with this URL, and choose OAuth.',
    snippet: ({ url }) => url,
    inCloud: true,
  },
  {
    host: 'Claude Code',
    steps: () => 'Run this, then enter /mcp in a chat to sign in.',
    snippet: ({ url, name }) => `claude mcp add --transport http ${name} ${shellWord(url)}`,
  },
  {
    host: 'Codex',
    steps: ({ name }) => `Put this in ~/.codex/config.toml, then run “codex mcp login ${name}”.`,
    snippet: ({ url, name }) => `[mcp_servers.${name}]\nurl = ${JSON.stringify(url)}`,
  },
  {
    host: 'Gemini CLI',
    steps: ({ name }) => `Put this in ~/.gemini/settings.json, then enter “/mcp auth ${name}” in a chat.`,
    snippet: ({ url, name }) => json({ mcpServers: { [name]: { type: 'http', url } } }),
  },
  {
    host: 'opencode',
    steps: ({ name }) => `Put this in ~/.config/opencode/opencode.json, then run “opencode mcp auth ${name}”.`,
    snippet: ({ url, name }) => json({ mcp: { [name]: { type: 'remote', url } } }),
  },
  {
    host: 'A host that speaks only stdio',
    steps: () => 'Put this in its config. It opens the browser when it first starts.',
    snippet: ({ url, name }) => json({ mcpServers: { [name]: { command: 'npx', args: ['-y', 'mcp-remote', url] } } }),
  },
];

/** How to add an endpoint to each host. `name` is the endpoint's, which is empty for `/mcp`. */
export function Hosts({ url, name }: Endpoint) {
  const endpoint = { url: new URL(url).href, name: name || 'portico' };
  return (
    <div class="hosts">
      {HOSTS.map(({ host, steps, snippet, installLink, inCloud }) => (
        <section key={host} class="card padded" aria-label={host}>
          <div class="head">
            <h2>{host}</h2>
            {installLink && (
              <a class="button primary" href={installLink(endpoint)}>
                Add to {host}
              </a>
            )}
          </div>
          <p class="muted">{steps(endpoint)}</p>
          <Copyable text={snippet(endpoint)} what={`the text for ${host}`} />
          {inCloud && !url.startsWith('https:') && (
            <Notice tone="warn">{host} connects from the cloud, so it needs an HTTPS address on the internet.</Notice>
          )}
        </section>
      ))}
    </div>
  );
}

function shellWord(text: string): string {
  return /^[\w:/.@%-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
