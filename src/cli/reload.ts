import { watchFile } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { Counter, Gauge } from 'prom-client';
import type { App } from '../app.ts';
import { editsByCallers } from '../config/editable-files.ts';
import type { Loaded, LoadOptions } from '../config/load.ts';
import type { Config } from '../config/schema/config.ts';
import { SerialQueue } from '../runtime/serial-queue.ts';
import type { Log } from '../telemetry/log.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';

/** The sections that take effect without a restart. */
const LIVE: ReadonlySet<string> = new Set([
  'mcpServers',
  'groups',
  'rules',
  'impliedScopes',
  'limits',
  'guards',
  'approvals',
]);

const POLL_MS = 500;
/** A file is read only once it has been still for a whole poll: half of one may be a valid config. */
const SETTLE_MS = POLL_MS + 100;

const RULES_GONE =
  'rules has become empty, which would let everyone use everything. If that is meant, restart, or write: rules: [{ server: "*", action: allow }]';

const HELD = 'The change is not applied by itself. Check the file, then send SIGHUP or restart the gateway.';

type Trigger = 'file' | 'signal';

type Load = (options: Pick<LoadOptions, 'onFile'>) => Loaded;

/** Applies a changed config to the running gateway, one reload at a time. */
export class Reloader {
  private readonly queue = new SerialQueue();
  private running: Config;
  private stopped = false;
  private settling: NodeJS.Timeout | undefined;
  private readonly watched = new Set<string>();
  private readonly reloads: Counter<'outcome'>;
  private readonly current: Gauge;

  constructor(
    /** What was last applied. Sections that need a restart may differ from those that are running. */
    private applied: Loaded,
    private readonly load: Load,
    private readonly app: Promise<App>,
    private readonly telemetry: Telemetry,
  ) {
    this.running = applied.config;
    const registers = [telemetry.registry];
    this.reloads = new Counter({
      name: 'portico_config_reloads_total',
      help: 'Reloads of the config file, by outcome.',
      labelNames: ['outcome'],
      registers,
    });
    this.current = new Gauge({
      name: 'portico_config_last_reload_successful',
      help: '0 while the config file is rejected and an older config runs.',
      registers,
    });
    this.current.set(1);
  }

  /** Polling the path follows symlinks, so it sees an editor's rename and Kubernetes' swap of `..data` alike. */
  watch(file: string): void {
    if (this.watched.has(file)) return;
    this.watched.add(file);
    watchFile(file, { interval: POLL_MS, persistent: false }, () => {
      clearTimeout(this.settling);
      this.settling = setTimeout(() => this.request('file'), SETTLE_MS).unref();
    });
  }

  request(trigger: Trigger): void {
    if (!this.stopped) this.queue.run('config', () => this.reload(trigger));
  }

  stop(): Promise<void> {
    this.stopped = true;
    return this.queue.run('config', () => {});
  }

  private async reload(trigger: Trigger): Promise<void> {
    const { audit, log } = this.telemetry;
    try {
      // It comes first, so that a mistake in the config cannot let the certificate expire.
      const app = await this.app;
      const certificateProblem = app.renewCertificate();
      const loaded = this.load({ onFile: (file) => this.watch(file) });
      const { config } = loaded;
      if (certificateProblem) throw new Error(certificateProblem);
      const edits = trigger === 'file' ? editsByCallers(this.applied, loaded.files) : [];
      if (edits.length > 0) return this.hold(app, edits);
      if (hasRules(this.running) && !hasRules(config)) throw new Error(RULES_GONE);
      const sections = Object.keys({ ...this.running, ...config }) as (keyof Config)[];
      const differing = sections.filter((key) => !isDeepStrictEqual(this.running[key], config[key]));
      const changed = differing.filter((key) => LIVE.has(key));
      const needsRestart = differing.filter((key) => !LIVE.has(key));

      const next = { ...this.running, ...Object.fromEntries(changed.map((key) => [key, config[key]])) };
      if (changed.length > 0) await app.reload(next);
      this.running = next;
      this.applied = loaded;

      logFindings(loaded, log);
      if (needsRestart.length > 0) log.warn(`Changes to ${needsRestart.join(', ')} take effect after a restart.`);
      audit.event('config.reloaded', { trigger, changed, needsRestart });
      app.reportConfig({ rejected: [], held: [], serverErrors: loaded.serverErrors, needsRestart });
      this.count('applied');
    } catch (error) {
      const problems = (error as Error).message.split('\n');
      log.error({ problems }, 'The config file was rejected. The old config is still running.');
      audit.event('config.rejected', { trigger, problems });
      this.count('rejected');
      (await this.app).reportConfig({ rejected: problems, held: [] });
    }
  }

  private hold(app: App, problems: string[]): void {
    this.telemetry.log.warn({ problems }, HELD);
    this.telemetry.audit.event('config.rejected', { trigger: 'file', problems });
    this.count('rejected');
    app.reportConfig({ rejected: [], held: problems });
  }

  private count(outcome: 'applied' | 'rejected'): void {
    this.reloads.inc({ outcome });
    this.current.set(Number(outcome === 'applied'));
  }
}

/** A dry run decides nothing. */
function hasRules({ rules }: Config): boolean {
  return rules.some((rule) => !rule.dryRun);
}

/** Logs what a valid config holds that is not in effect. */
export function logFindings({ notes, serverErrors }: Loaded, log: Log): void {
  for (const note of notes) log.warn(note);
  for (const error of serverErrors) log.error(`${error} This server is not served.`);
}
