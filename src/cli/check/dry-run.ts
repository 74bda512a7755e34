import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { assemble } from '../../app.ts';
import type { Config } from '../../config/schema/config.ts';
import { Telemetry } from '../../telemetry/telemetry.ts';

const LAST_LINES = 3;

export type DryRun = Awaited<ReturnType<typeof startDryRun>>;

/**
 * The gateway that `serve` would build, with no servers yet and nothing listening. Its state is thrown away, so it
 * takes no lock, lease or secret from a gateway that is running.
 */
export async function startDryRun(config: Config) {
  const stateDir = mkdtempSync(join(tmpdir(), 'portico-check-'));
  process.once('exit', () => rmSync(stateDir, { recursive: true, force: true }));

  const printed = new Map<string, string[]>();
  const log = new Writable({
    write(batch: Buffer, _encoding, done) {
      for (const line of batch.toString().trimEnd().split('\n')) {
        const { server, text } = JSON.parse(line);
        if (text) printed.set(server, [...(printed.get(server) ?? []), text].slice(-LAST_LINES));
      }
      done();
    },
  });
  const telemetry = new Telemetry({ log: { level: 'info', arguments: false, errors: false } }, log);
  /** The last lines that a stdio server printed, which usually say why it exited. */
  const lastWords = async (server: string) => {
    await telemetry.close();
    return [...new Set(printed.get(server))];
  };

  const alone = { ...config, redis: undefined, history: undefined, stateDir, mcpServers: {}, groups: {} };
  return { ...(await assemble(alone, telemetry, () => false)), bounds: config.bounds, lastWords };
}
