/** Third-party programs that are quick to install and to run, for the `.light.ts` tests. Give one to `install`. */
export const PEERS = {
  python: { conda: ['fastmcp=3.1.0', 'mcp=1.28.1', 'python=3.12'] },
};

/** The hosts that the `.heavy.ts` tests run, at the versions that docs/hosts.md names. They take 1.3 GB. */
export const PRODUCTS = {
  'claude-code': { npm: [`@anthropic-ai/claude-code-linux-${process.arch}@2.1.358`] },
  codex: { npm: ['@openai/codex@0.177.4'] },
  gemini: { npm: ['@google/gemini-cli@0.72.0'] },
  opencode: { npm: [`opencode-linux-${process.arch}@1.19.5`] },
  'mcp-remote': { npm: ['mcp-remote@0.18.3'] },
};
