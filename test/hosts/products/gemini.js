import { join } from 'node:path';
import { install } from '../install.js';
import { PRODUCTS } from '../peers.js';
import { chatWith } from '../support/chat.js';

export function gemini({ workstation, url, model, person, transport = 'http' }) {
  const program = join(install(PRODUCTS.gemini), 'node_modules/.bin/gemini');
  Object.assign(workstation.env, {
    GOOGLE_GEMINI_BASE_URL: model.url,
    GEMINI_API_KEY: 'made-up-key',
    GEMINI_CLI_TRUST_WORKSPACE: 'true',
  });
  workstation.write('.gemini/settings.json', {
    security: { auth: { selectedType: 'gemini-api-key' } },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    // Calling one tool again and again is what these tests do.
    model: { name: 'gemini-2.5-flash', disableLoopDetection: true },
    mcpServers: { portico: { url, type: transport, trust: true } },
  });

  return {
    async signIn() {
      const terminal = workstation.terminal([program, '-i', '/mcp auth portico']);
      await terminal.shows(/Do you want to continue/);
      terminal.press('Enter');
      await person.visit(await workstation.openedUrl());
      await terminal.shows(/Successfully authenticated/);
      await terminal.stop();
    },
    chat: () => chatWith(model, workstation, () => workstation.run([program, '-p', 'go'])),
  };
}
