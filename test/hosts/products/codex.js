import { join } from 'node:path';
import { install } from '../install.js';
import { PRODUCTS } from '../peers.js';
import { chatWith } from '../support/chat.js';

export function codex({ workstation, url, model, person }) {
  const program = join(install(PRODUCTS.codex), 'node_modules/.bin/codex');
  workstation.env.MOCK_API_KEY = 'made-up-key';
  workstation.write(
    '.codex/config.toml',
    `model = "mock"
model_provider = "mock"
mcp_oauth_credentials_store = "file"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { apps = false, plugins = false, daemon_auto_start = false, daemon_updates = false, shell_snapshot = false }

[projects."${workstation.project}"]
trust_level = "trusted"

[model_providers.mock]
name = "Mock"
base_url = "${model.url}/v1"
env_key = "MOCK_API_KEY"

[mcp_servers.portico]
url = "${url}"
required = true
default_tools_approval_mode = "approve"
`,
  );

  return {
    async signIn() {
      const login = workstation.run([program, 'mcp', 'login', 'portico']);
      await person.visit(await workstation.openedUrl());
      if ((await login.exited) !== 0) throw new Error(workstation.output);
    },
    chat: () => chatWith(model, workstation, () => workstation.run([program, 'exec', '--skip-git-repo-check', 'go'])),
    /** Only the full-screen interface shows forms. */
    chatInTerminal: () => chatWith(model, workstation, () => workstation.terminal([program, 'go'])),
  };
}
