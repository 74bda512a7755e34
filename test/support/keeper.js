import { fileURLToPath } from 'node:url';

const PROGRAM = fileURLToPath(new URL('../fixtures/keeper.js', import.meta.url));

/** The `mcpServers` entry of test/fixtures/keeper.js. */
export function keeper(...flags) {
  return {
    command: process.execPath,
    args: [PROGRAM, ...flags],
    protocol: flags.includes('modern') ? 'modern' : 'legacy',
  };
}
