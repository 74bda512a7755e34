import { perCallerUses, personalNamesIn } from '../per-caller.ts';
import type { ServerEntry } from '../schema/servers.ts';
import type { Problem } from '../tree.ts';

/** Whoever sets one of these chooses what runs on the gateway's machine, or where the server's other secrets go. */
const STEERING =
  /^(path|host|bash_env|env|node_(options|path)|python(path|home|startup)|(ld|dyld|npm_config|uv|pip)_\w+|(https?|all)_proxy|java_tool_options|rubyopt|perl5opt)$/i;

/** Why an entry's personal values cannot work, or would not be safe. */
export function* checkPersonal(name: string, entry: ServerEntry): Generator<Problem> {
  const at = (...keys: string[]) => ['mcpServers', name, ...keys];
  const { personal } = perCallerUses(entry);
  for (const key of Object.keys(entry.personal ?? {}).filter((each) => !personal.includes(each)))
    yield { path: at('personal', key), message: `is not used. Write \${personal:${key}} in "env" or "headers"` };
  if (personal.length === 0) return;
  if (entry.shared) yield { path: at('shared'), message: "would give everyone one person's values. Remove it" };
  if (entry.auth?.type === 'oauth')
    yield { path: at('auth'), message: 'connects an account for each person, and so do personal values. Choose one' };
  for (const section of ['env', 'headers'] as const) {
    for (const [key, text] of Object.entries(entry[section])) {
      const isSteering = STEERING.test(key) && (section === 'headers') === /^host$/i.test(key);
      if (isSteering && personalNamesIn(text).length > 0)
        yield { path: at(section, key), message: 'decides what runs or where it connects, so it cannot be personal' };
    }
  }
}
