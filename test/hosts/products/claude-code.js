import { join } from 'node:path';
import { install } from '../install.js';
import { PRODUCTS } from '../peers.js';
import { chatWith } from '../support/chat.js';

export async function claudeCode({ workstation, url, model, person, transport = 'http' }) {
  const claude = join(
    install(PRODUCTS['claude-code']),
    `node_modules/@anthropic-ai/claude-code-linux-${process.arch}/claude`,
  );
  Object.assign(workstation.env, {
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: 'made-up-key',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_TELEMETRY: '1',
    DISABLE_AUTOUPDATER: '1',
    ENABLE_TOOL_SEARCH: 'false',
  });
  workstation.write('.claude.json', { hasCompletedOnboarding: true });
  await workstation.run([claude, 'mcp', 'add', '--transport', transport, 'portico', url]).exited;

  return {
    async signIn() {
      const terminal = workstation.terminal([claude, 'mcp', 'login', 'portico']);
      await person.visit(await workstation.openedUrl());
      await terminal.shows(/Authenticated/i);
      await terminal.stop();
    },
    chat: () =>
      chatWith(model, workstation, () => workstation.run([claude, '-p', 'go', '--allowedTools', 'mcp__portico'])),
  };
}
