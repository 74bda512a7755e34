// npm run chaos -- [--short] [TRIAL...]
import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import build from '../support/build.js';
import { Findings } from './findings.js';
import { runTrial, TRIALS } from './trial.js';

const MAX_MINUTES = 15;

const { values, positionals } = parseArgs({ options: { short: { type: 'boolean' } }, allowPositionals: true });
const unknown = positionals.find((name) => !TRIALS.includes(name));
if (unknown) {
  console.error(`There is no trial "${unknown}". The trials are: ${TRIALS.join(', ')}.`);
  process.exit(2);
}

const line = (...cells) => console.log(`| ${cells.join(' | ')} |`);
const overdue = async () => {
  await sleep(MAX_MINUTES * 60_000);
  throw new Error(`It ran for over ${MAX_MINUTES} minutes.`);
};

build();
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}\n`);
line('Trial', 'What', 'Measured', 'Target', 'Result');
console.log('|---|---|---|---|---|');
let missed = 0;
for (const name of positionals.length > 0 ? positionals : TRIALS) {
  const findings = new Findings();
  await Promise.race([runTrial(name, { full: !values.short, findings }), overdue()]).catch((error) =>
    findings.none('Errors that stopped the trial', [error], ({ stack }) => stack),
  );
  for (const { what, measured, target, met, examples } of findings.rows) {
    line(name, what, measured, target, target && (met ? 'met' : 'MISSED'));
    for (const example of examples) console.error(`    ${example}`);
  }
  missed += findings.missed.length;
}
console.log(missed > 0 ? `\nTargets missed: ${missed}.` : '\nEvery target was met.');
process.exit(missed > 0 ? 1 : 0);
