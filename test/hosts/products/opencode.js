import { join } from 'node:path';
import { install } from '../install.js';
import { PRODUCTS } from '../peers.js';
import { chatWith } from '../support/chat.js';

export function opencode({ workstation, url, model, person }) {
  const program = join(install(PRODUCTS.opencode), `node_modules/opencode-linux-${process.arch}/bin/opencode`);
  for (const feature of ['AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD']) {
    workstation.env[`OPENCODE_DISABLE_${feature}`] = 'true';
  }
  workstation.write('.config/opencode/opencode.json', {
    model: 'anthropic/mock',
    share: 'disabled',
    provider: { anthropic: { options: { baseURL: `${model.url}/v1`, apiKey: 'made-up-key' }, models: { mock: {} } } },
    mcp: { portico: { type: 'remote', url } },
  });

  return {
    async signIn() {
      const login = workstation.run([program, 'mcp', 'auth', 'portico']);
      await person.visit(await workstation.openedUrl());
      if ((await login.exited) !== 0) throw new Error(workstation.output);
    },
    chat: () => chatWith(model, workstation, () => workstation.run([program, 'run', 'go'])),
  };
}
