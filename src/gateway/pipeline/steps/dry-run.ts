import type { Policy } from '../../../policy/policy.ts';
import { dryRunsOf, dryRunsOnMethod, hasDryRuns } from '../../../policy/rules/dry-runs.ts';
import type { Rules } from '../../../policy/rules/rules.ts';
import { shapedCall } from '../../shaping/arguments.ts';
import type { Context, Step } from '../step.ts';
import { findTool, type ToolLookup } from './find-tool.ts';

/** Names in the audit record the rules with `dryRun` that would have applied. It never changes the call's outcome. */
export function noteDryRuns(parts: { policy: Policy } & ToolLookup): Step {
  const { policy } = parts;

  async function evaluate(rules: Rules, context: Context): Promise<void> {
    const { call, server, target } = context;
    const hasConditions = rules.plan(call.caller, target, undefined).open.length > 0;
    const definition = hasConditions ? await findTool(parts, context) : undefined;
    const needsMarks = rules.needsMarks(call.caller, target, definition);
    const marks = needsMarks ? await policy.marks.of(call.caller).catch(() => undefined) : undefined;
    const shaped = server ? shapedCall(server.entry, target, call, definition) : call;
    note(context, dryRunsOf(rules, shaped, target, definition, marks));
  }

  return {
    request(context) {
      const rules = policy.rulesWithDryRuns;
      if (!rules) return;
      const { call, view, server, target } = context;
      if (server) return hasDryRuns(rules, call.caller, target) ? evaluate(rules, context) : undefined;
      for (const { name } of view.servers)
        note(context, dryRunsOnMethod(rules, call.caller, { ...target, server: name }));
      return;
    },
  };
}

function note({ call: { record } }: Context, names: readonly string[]): void {
  if (names.length > 0) record.dryRun = [...new Set([...(record.dryRun ?? []), ...names])];
}
