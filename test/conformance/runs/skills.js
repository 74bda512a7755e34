import { startCluster } from '../../support/cluster.js';
import { skillText, startSkillsServer } from '../../support/extension-server.js';
import { runSuite } from '../suite.js';

export const title = 'Skills extension (SEP-2640)';

const SCENARIOS = ['enumeration', 'manifest', 'directory'].map((name) => `sep-2640-skills-${name}`);
const FILES = {
  'pdf/SKILL.md': skillText('pdf', 'See references/forms.md.'),
  'pdf/references/forms.md': 'Forms',
  'acme/refunds/SKILL.md': skillText('refunds'),
  'acme/refunds/examples/email.md': 'An email',
};

export async function run({ direct }) {
  let { url } = await startSkillsServer(FILES);
  if (!direct) url = (await startCluster({ mcpServers: { fixture: { url } } }, { addToken: true })).endpoint('fixture');
  const results = new Map();
  for (const scenario of SCENARIOS) {
    results.set(scenario, (await runSuite(['server', '--url', url, '--scenario', scenario])).get(scenario));
  }
  return { results, required: SCENARIOS };
}
