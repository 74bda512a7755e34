// Counts and bounds, so each scenario runs once. KINDS and SCENARIOS, each a list with commas, narrow the run.
import { Company } from '../company/company.js';
import { SCENARIOS } from '../company/scenarios.js';

const KINDS = {
  legacy: { hosts: 'legacy', servers: 'legacy' },
  modern: { hosts: 'modern', servers: 'modern' },
  'modern-hosts': { hosts: 'modern', servers: 'legacy' },
  stdio: { hosts: 'legacy', servers: 'stdio' },
};
/** Each is a process. */
const MAX_STDIO_SERVERS = 60;

const chosen = (table, names) => Object.entries(table).filter(([name]) => names?.split(',').includes(name) ?? true);

export default async function company(rig) {
  for (const [, kind] of chosen(KINDS, process.env.KINDS)) {
    console.log(`\n### A company of ${kind.hosts} hosts and ${kind.servers} servers\n\n| | Measured |\n| --- | --- |`);
    for (const [, [title, run]] of chosen(SCENARIOS, process.env.SCENARIOS)) {
      let started;
      let note = '';
      const start = async (size) => {
        const fitting = kind.servers === 'stdio' ? Math.min(size, MAX_STDIO_SERVERS) : size;
        if (fitting < size) note = ` (${fitting} of them)`;
        started = await Company.start(rig, kind, fitting);
        return started;
      };
      const measured = await run(start).catch((error) => `Failed: ${error.message.slice(0, 120)}`);
      console.log(`| ${title}${note} | ${measured} |`);
      await started?.stop();
    }
  }
}
