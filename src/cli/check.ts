import { checkServer } from '../admin/check/server.ts';
import { checkIssuer, type IssuerFinding } from '../auth/issuers/check-issuer.ts';
import { loadConfig } from '../config/load.ts';
import type { Config } from '../config/schema/config.ts';
import { Outbound } from '../net/outbound.ts';
import { checkLogin } from '../oauth-server/login/check-login.ts';
import { type ListedServer, unlistedTools } from '../policy/unlisted-tools.ts';
import { describeStore } from '../state/store/describe.ts';
import { hideSecrets, reasonOf } from '../telemetry/error-summary.ts';
import { type DryRun, startDryRun } from './check/dry-run.ts';
import { checkGuard } from './check/guard.ts';
import { checkHistory } from './check/history.ts';
import { type ConfigOption, configFileOf } from './config-file.ts';
import { avoidServingPid } from './with-state.ts';

type Check = [subject: string, findings: Promise<IssuerFinding[]> | IssuerFinding[]];

export async function run(options: ConfigOption): Promise<void> {
  const file = configFileOf(options);
  if (file === undefined) throw new Error('There is no portico.yaml in this folder. Name the file with --config.');
  const { config, notes, serverErrors } = loadConfig(file);
  await avoidServingPid(config);
  const outbound = new Outbound(config.bounds);

  const checks: Check[] = [
    ['config', [{ ok: true, found: `${file} is valid.` }]],
    ['config', notes.map((found) => ({ ok: true, found, fix: 'It has no effect as written.' }))],
    ['config', serverErrors.map((found) => ({ ok: false, found, fix: 'Until then, this server is not served.' }))],
    ['state', checkState(config)],
    ['history', checkHistory(config)],
    ...config.auth.issuers.map((entry): Check => [`issuer ${entry.issuer}`, checkIssuer(entry, outbound)]),
    ['sign-in', checkLogin(config, outbound)],
    ...config.guards.flatMap(({ url, ...entry }, at): Check[] =>
      url ? [[`guard ${entry.name ?? `guards[${at}]`}`, checkGuard({ ...entry, url }, config, outbound)]] : [],
    ),
  ];
  let dryRun: DryRun | undefined;
  try {
    dryRun = await startDryRun(config);
    checks.push(...checkServers(config, dryRun));
  } catch (error) {
    checks.push([
      'start-up',
      [{ ok: false, found: reasonOf(error), fix: 'Fix that, and the servers can be checked.' }],
    ]);
  }

  const failures = await report(checks);
  await Promise.all([dryRun?.close(), outbound.close()]);
  console.error(failures === 0 ? '\nAll checks passed.' : `\n${failures} of the checks failed.`);
  process.exitCode = Number(failures > 0);
}

/** Each server, and then the names in the policy against the tools that they listed. */
function checkServers(config: Config, dryRun: DryRun): Check[] {
  const entries = Object.entries(config.mcpServers);
  const listed = new Map<string, ListedServer['tools']>();
  const checks = entries.map(([name, entry]): Check => {
    const parts = { ...dryRun, onTools: (tools: ListedServer['tools']) => listed.set(name, tools) };
    return [`server ${name}`, checkServer(name, entry, config, parts)];
  });
  const names = Promise.all(checks.map(([, findings]) => findings)).then(() => {
    const servers = entries.map(([name, entry]) => ({ name, entry, tools: listed.get(name) }));
    const fix = 'It restricts nothing unless the server has that tool for some callers. Correct it or remove it.';
    return [...unlistedTools(config, servers)].map(({ message, isTypo }) => ({ ok: !isTypo, found: message, fix }));
  });
  return [...checks, ['policy', names]];
}

/** The checks run at once, and are printed in order. Returns how many failed. */
async function report(checks: Check[]): Promise<number> {
  let failures = 0;
  for (const [subject, findings] of checks) {
    for (const { ok, found, fix } of await findings) {
      failures += Number(!ok);
      const verdict = ok ? (fix ? 'note' : 'ok  ') : 'FAIL';
      console.error(`${verdict}  ${subject}: ${printable(found)}${fix ? `\n      ${printable(fix)}` : ''}`);
    }
  }
  return failures;
}

/** Findings quote servers, which must not be able to steer the terminal. */
function printable(text: string): string {
  return hideSecrets(text).replace(/\p{Cc}+/gu, ' ');
}

async function checkState(config: Config): Promise<IssuerFinding[]> {
  const { ok, summary, advice } = await describeStore(config);
  return [{ ok, found: summary, fix: advice.join(' ') }];
}
