import { type App, startApp } from '../app.ts';
import { type LoadOptions, loadConfig } from '../config/load.ts';
import type { Config } from '../config/schema/config.ts';
import { reasonOf } from '../telemetry/error-summary.ts';
import { Telemetry } from '../telemetry/telemetry.ts';
import { configFileOf, notePublicUrl } from './config-file.ts';
import { tuneHeap } from './heap.ts';
import { moveState } from './move-state.ts';
import { logFindings, Reloader } from './reload.ts';
import { overridesOf, type ServeOptions } from './serve-flags.ts';

/** A terminal and npm each deliver the same Ctrl-C, so only a later one means that the person will not wait. */
const ECHO_MS = 500;

type ListenError = NodeJS.ErrnoException & { address?: string; port?: number };

export async function run(options: ServeOptions, command: string[]): Promise<void> {
  tuneHeap();
  const file = configFileOf(options);
  const overrides = overridesOf(options, command);
  const { config: first, defaultState } = loadConfig(file, { overrides });
  const state = defaultState ? await moveState(defaultState) : { folder: first.stateDir };
  const load = (more: LoadOptions) => loadConfig(file, { overrides, stateInUse: state.folder, ...more });
  const files: string[] = [];
  const loaded = load({ onFile: (path) => files.push(path) });
  const { config } = loaded;

  const telemetry = new Telemetry(config);
  const { log } = telemetry;
  const exit = async (code: number) => {
    await telemetry.close();
    process.exit(code);
  };
  process.stderr.on('error', (err) => log.debug({ err }, 'stderr is closed.'));
  process.on('unhandledRejection', (err) => log.error({ err }, 'A background task failed.'));
  process.on('uncaughtException', (err) => {
    log.fatal({ err }, 'The gateway failed and is stopping.');
    void exit(1);
  });
  const stopSignal = new Promise<string>((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));

  if (state.warning) log.warn(state.warning);
  logFindings(loaded, log);
  await telemetry.start();
  const starting = startApp(config, telemetry);
  const reloader = new Reloader(loaded, load, starting, telemetry);
  process.on('SIGHUP', () => reloader.request('signal'));
  for (const path of [...files, ...Object.values(config.listen.tls ?? {})]) reloader.watch(path);

  try {
    // Starting waits for as long as Redis is unavailable.
    const app = await Promise.race([starting, stopSignal.then(() => undefined)]);
    if (app) {
      app.reportConfig({ serverErrors: loaded.serverErrors });
      notePublicUrl(config);
      console.error(banner(app, options, loaded.serverErrors));
      log.info({ url: app.url, adminUrl: app.adminUrl }, 'ready');

      log.info({ signal: await stopSignal }, 'draining');
      setTimeout(() => process.once('SIGINT', () => void exit(130)), ECHO_MS);
      await reloader.stop();
      await app.stop();
    }
    log.info('stopped');
    await exit(0);
  } catch (err) {
    log.debug({ err }, 'The gateway failed.');
    console.error(explain(err as ListenError, config));
    await exit(1);
  }
}

function explain(error: ListenError, config: Config): string {
  if (error.syscall !== 'listen') return reasonOf(error);
  const isAdmin = error.port === config.admin.port && error.port !== config.listen.port;
  const [flag, section] = isAdmin ? ['--admin-port', 'admin'] : ['--port', 'listen'];
  const choose = `Choose another with ${flag} or ${section}.port.`;
  if (error.code === 'EADDRINUSE') return `Port ${error.port} is in use. ${choose}`;
  if (error.code === 'EACCES') return `This user may not listen on port ${error.port}. ${choose}`;
  if (error.code === 'EADDRNOTAVAIL')
    return `${error.address} is not an address of this machine. Change ${section}.host.`;
  return error.message;
}

function banner(app: App, options: ServeOptions, serverErrors: string[]): string {
  const endpoints = app.endpoints();
  const rows = [
    ['All servers', `${app.url}/mcp`],
    ...endpoints.map((name) => [name, `${app.url}/mcp/${name}`]),
    ['Console', `${app.adminUrl}/console${app.adminToken ? `#token=${app.adminToken}` : ''}`],
    ['Get a token', `portico token${options.config ? ` --config ${options.config}` : ''}`],
  ] as [string, string][];
  const width = Math.max(...rows.map(([label]) => label.length));
  const lines = rows.map(([label, value]) => `  ${label.padEnd(width)}  ${value}`);
  const hint =
    endpoints.length > 0 ? [] : ['', 'It has no servers yet. Add one with --upstream NAME=URL, or in the console.'];
  return [
    '',
    'Portico is running.',
    '',
    ...lines,
    ...hint,
    ...serverErrors.map((error) => `\nNot served: ${error}`),
    '',
  ].join('\n');
}
