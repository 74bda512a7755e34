import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../config/schema/config.ts';
import type { People } from '../config/schema/sign-in.ts';
import type { Json } from '../json/json.ts';
import type { Outbound } from '../net/outbound.ts';
import type { Call, Caller, Target } from '../protocol/call.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import { Approvals } from './approvals/approvals.ts';
import { Confirmation } from './approvals/confirmation.ts';
import { PageRequests } from './approvals/page-requests.ts';
import { Tickets } from './approvals/tickets.ts';
import { Webhook } from './approvals/webhook.ts';
import { glob, type Matcher } from './glob.ts';
import { GuardRegistry } from './guards/guard-registry.ts';
import { Limiter } from './limits/limiter.ts';
import { Marks } from './marks.ts';
import type { Pins } from './pins/pins.ts';
import { Refusal, refuse } from './refusal.ts';
import type { Rule } from './rules/candidates.ts';
import { NO_REQUIREMENTS, type Requirements } from './rules/plan.ts';
import { Rules } from './rules/rules.ts';
import { SkillIndex } from './skill-index.ts';
import { Validator } from './validation/validator.ts';

export interface PolicyParts {
  readonly config: Config;
  readonly state: State;
  readonly outbound: Outbound;
  readonly telemetry: Telemetry;
  readonly pins: Pins;
  /** Whether the caller could open a page of the gateway's as the same person. */
  readonly canSignIn: (caller: Caller) => boolean;
}

/** Everything that decides whether a call may go on. Rules, limits and guards are replaced when the config is. */
export class Policy {
  /** Absent when the config has none, and so everything is allowed. */
  rules: Rules | undefined;
  /** Present when some rules have `dryRun`: all the rules, those included. They decide no call. */
  rulesWithDryRuns: Rules | undefined;
  limits: Limiter;
  /** Present when a rule or a guard selects skills. It says whether one does on a server. */
  selectsSkills: Matcher | undefined;
  readonly skills = new SkillIndex();
  readonly marks: Marks;
  readonly pins: Pins;
  readonly guards: GuardRegistry;
  readonly validator: Validator;
  readonly confirmation: Confirmation;
  private readonly webhook: Webhook;
  private config: Config;
  private hasToolLimit: Matcher | undefined;

  constructor(private readonly parts: PolicyParts) {
    const { config, state, outbound, telemetry, canSignIn } = parts;
    this.config = config;
    this.compileRules();
    this.marks = new Marks(state.store);
    this.limits = new Limiter(config.limits, state, telemetry);
    this.hasToolLimit = serversWithToolLimits(config);
    this.pins = parts.pins;
    this.guards = new GuardRegistry(outbound, config.bounds.serverMessage, telemetry);
    this.guards.configure(config.guards);
    this.selectsSkills = serversWithSkillSelectors(config);
    this.validator = new Validator(telemetry.log);
    this.webhook = new Webhook(outbound, telemetry);
    const page = new PageRequests({
      approvals: new Approvals(state),
      webhook: this.webhook,
      audit: telemetry.audit,
      config: () => this.config,
      canSignIn,
    });
    this.confirmation = new Confirmation(new Tickets(state.vault), page, state.keys);
  }

  /** Returns whether callers may now see something else. */
  configure(next: Config): boolean {
    const { config: old, parts } = this;
    const differs = (key: keyof Config) => !isDeepStrictEqual(old[key], next[key]);
    this.config = next;
    this.guards.configure(next.guards);
    this.selectsSkills = serversWithSkillSelectors(next);
    if (differs('limits')) {
      // Counts are in the store, and the old limits hold the slots of their calls in flight until those end.
      void this.limits.close();
      this.limits = new Limiter(next.limits, parts.state, parts.telemetry);
      this.hasToolLimit = serversWithToolLimits(next);
    }
    if (!differs('rules') && !differs('impliedScopes')) return false;
    this.compileRules();
    return true;
  }

  /** Whether another spelling of a name or method could get a call to the server past a guard or a limit. */
  selectsByName(server: string): boolean {
    return this.guards.selectByName(server) || (this.hasToolLimit?.(server) ?? false);
  }

  /** Throws unless the rules allow the call. It waits for the store only if a rule that may apply reads marks. */
  authorize(call: Call, target: Target, definition: Json | undefined): Requirements | Promise<Requirements> {
    const { rules } = this;
    if (!rules) return NO_REQUIREMENTS;
    if (!rules.needsMarks(call.caller, target, definition)) return rules.enforce(call, target, definition);
    return this.marks.of(call.caller).then(
      (marks) => rules.enforce(call, target, definition, marks),
      (storeFault) => {
        // The call may still go on if no mark could have stopped it.
        try {
          return rules.enforce(call, target, definition);
        } catch (error) {
          throw error instanceof Refusal ? storeFault : error;
        }
      },
    );
  }

  /** Applies the rules again to what a guard rewrote, so that they see what the server gets. */
  async authorizeRewrite(call: Call, target: Target, definition: Json | undefined, before: Requirements) {
    const { confirm, marks } = await this.authorize(call, target, definition);
    const wasAsked = (rule: Rule) => before.confirm.some(({ label }) => !rule.approvers || label === rule.label);
    const unasked = confirm.find((rule) => !wasAsked(rule));
    if (!unasked) return { ...before, marks: [...before.marks, ...marks] };
    const message = 'A guard changed the arguments into ones that need approval, so the call was not made.';
    throw refuse(call.record, { decision: 'deny', rule: unasked.label }, message);
  }

  /** Every set of approvers that a rule names, for `Approvals.waitingFor`. */
  get approvers(): People[] {
    return this.config.rules.flatMap(({ approvers }) => approvers ?? []);
  }

  async close(): Promise<void> {
    this.webhook.close();
    await Promise.all([this.limits.close(), this.guards.close(), this.validator.close()]);
  }

  private compileRules(): void {
    const { config, parts } = this;
    const dryRuns = config.rules.filter(({ dryRun }) => dryRun).length;
    this.rules =
      config.rules.length > dryRuns ? new Rules(config, parts.telemetry.log, { withDryRuns: false }) : undefined;
    this.rulesWithDryRuns = dryRuns > 0 ? new Rules(config) : undefined;
  }
}

function serversWithSkillSelectors({ rules, guards }: Config): Matcher | undefined {
  const servers = [...rules, ...guards].flatMap(({ skill, server = '*' }) => (skill === undefined ? [] : server));
  return servers.length > 0 ? glob(servers) : undefined;
}

function serversWithToolLimits({ limits }: Config): Matcher | undefined {
  const servers = limits.flatMap(({ tool, server = '*' }) => (tool === undefined ? [] : server));
  return servers.length > 0 ? glob(servers) : undefined;
}
