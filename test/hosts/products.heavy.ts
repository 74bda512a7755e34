import { claudeCode } from './products/claude-code.js';
import { codex } from './products/codex.js';
import { gemini } from './products/gemini.js';
import { mcpRemote } from './products/mcp-remote.js';
import { opencode } from './products/opencode.js';
import { describeHost } from './support/scenarios.js';

describeHost('Claude Code', claudeCode);
describeHost('Codex', codex);
describeHost('Gemini CLI', gemini);
describeHost('opencode', opencode);
describeHost('mcp-remote', mcpRemote, { tokenSeconds: 70 });
