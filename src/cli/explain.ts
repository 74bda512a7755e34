import { statedCaller } from '../admin/stated-caller.ts';
import { SUBJECTS } from '../config/schema/policy.ts';
import { slugOf } from '../config/slug.ts';
import { argumentChanges, changedArguments } from '../gateway/shaping/arguments.ts';
import { Json } from '../json/json.ts';
import { toBytes } from '../json/splice.ts';
import { NO_MATCH } from '../policy/rules/candidates.ts';
import { type Explanation, explain, WITHOUT_RULES } from '../policy/rules/explanation.ts';
import { Rules } from '../policy/rules/rules.ts';
import { useOf } from '../policy/selector.ts';
import type { Target } from '../protocol/call.ts';
import { methodTarget } from '../protocol/call.ts';
import { type ConfigOption, configOf } from './config-file.ts';

interface ExplainOptions extends ConfigOption, Partial<Record<Target['kind'], string>> {
  server: string;
  args: string;
  annotations?: string;
  schema?: string;
  mark?: string[];
  user: string;
  group?: string[];
  scope?: string[];
  client?: string;
  claims: string;
  json?: boolean;
}

/** It reads the config alone, so rules can be tried before they are deployed. */
export async function run(options: ExplainOptions): Promise<void> {
  const config = configOf(options);
  const { user, group: groups, scope: scopes, client } = options;
  const claims = objectOf('--claims', options.claims).parse() as Record<string, unknown>;
  const caller = statedCaller({ user, groups, scopes, client, claims }, config.publicUrl);
  if (!caller) throw new Error('--user must not be empty.');
  const target = targetFrom(options);
  const stated = objectOf('--annotations', options.annotations ?? '{}').parse() as object;
  const args = objectOf('--args', options.args);
  if (!Object.hasOwn(config.mcpServers, target.server)) {
    console.error(`The config file has no server "${target.server}", so it is taken for one from the admin API.`);
  }
  if (config.rules.length === 0) {
    return console.log(
      options.json ? JSON.stringify(WITHOUT_RULES) : 'Allowed. With no rules, any caller may use everything.',
    );
  }
  const rules = new Rules(config);
  if (target.kind === 'tool' && !options.annotations && rules.forCaller(caller, target.server).readsAnnotations) {
    console.error("Rules read the tool's annotations. The defaults are assumed; give its own with --annotations.");
  }
  const annotations = { ...stated, ...config.mcpServers[target.server]?.tools?.[target.name]?.annotations };
  const definition = Json.read(toBytes({ annotations, inputSchema: objectOf('--schema', options.schema ?? '{}') }));
  if (target.kind === 'tool' && !options.schema && rules.plan(caller, target, definition).readsArguments) {
    console.error("Rules also see the defaults of the tool's input schema. None are assumed; give it with --schema.");
  }
  const entry = config.mcpServers[target.server];
  const shaped = changedArguments(args, entry && argumentChanges(entry, target, caller, args, undefined));
  const explanation = explain(rules, caller, target, definition, shaped, options.mark);
  console.log(options.json ? JSON.stringify(explanation) : describe(explanation, target));
}

function targetFrom(options: ExplainOptions): Target {
  const [kind, ...more] = SUBJECTS.filter((each) => options[each] !== undefined);
  if (!kind || more.length > 0)
    throw new Error('Give exactly one of --tool, --prompt, --resource, --skill, --event and --method.');
  const [server, name] = [slugOf(options.server), options[kind] as string];
  return kind === 'method' ? methodTarget(server, name) : useOf(server, { kind, name });
}

function objectOf(flag: string, text: string): Json {
  try {
    const json = Json.readStrictly(Buffer.from(text));
    if (json.isObject) return json;
  } catch (error) {
    throw new Error(`${flag} cannot be read. ${(error as Error).message}`);
  }
  throw new Error(`${flag} must be a JSON object.`);
}

function describe(explanation: Explanation, { kind }: Target): string {
  const { decision, rule, listed, missingScopes, approvers, marks, dryRun, trail } = explanation;
  const summary = {
    allow: rule === NO_MATCH ? 'Allowed, since no rule decides.' : `Allowed by ${rule}.`,
    confirm: approvers
      ? `Allowed once a second person approves, as ${approvers.join(' and ')} asks.`
      : `Allowed once the person confirms, as ${rule} asks.`,
    insufficient_scope: `Refused until the token has the scopes that ${rule} needs: ${missingScopes.join(', ')}.`,
    deny: rule === NO_MATCH ? 'Denied, since no rule allows it.' : `Denied by ${rule}.`,
  }[decision];
  const visibility = kind === 'method' ? '' : ` The ${kind} is ${listed ? 'listed for' : 'hidden from'} this caller.`;
  const marked = marks ? ` It marks the caller as ${marks.join(', ')}.` : '';
  const tried = dryRun ? ` As a dry run, ${dryRun.join(', ')} would have applied.` : '';
  const width = Math.max(...trail.map((each) => each.rule.length));
  const lines = trail.map((each) => {
    const sign = each.applies ? (each.dryRun ? '~' : '>') : ' ';
    return `${sign} ${each.rule.padEnd(width)}  ${each.action.padEnd(7)}  ${each.why}${each.dryRun ? ' (dry run)' : ''}`;
  });
  return [summary + visibility + marked + tried, '', ...lines].join('\n').trimEnd();
}
