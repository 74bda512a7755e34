import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../config/schema/config.ts';
import type { Json } from '../json/json.ts';
import type { Outbound } from '../net/outbound.ts';
import type { Call, Caller, Target } from '../protocol/call.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import { Approvals } from './approvals/approvals.ts';
import { Confirmation } from './approvals/confirmation.ts';
import { glob, type Matcher } from './glob.ts';
import { GuardRegistry } from './guards/guard-registry.ts';
import { Limiter } from './limits/limiter.ts';
import type { Pins } from './pins/pins.ts';
import { refuse } from './refusal.ts';
import { Rules } from './rules/rules.ts';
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
  limits: Limiter;
  readonly pins: Pins;
  readonly guards: GuardRegistry;
  readonly validator: Validator;
  readonly confirmation: Confirmation;
  private config: Config;
  private hasToolLimit: Matcher | undefined;

  constructor(private readonly parts: PolicyParts) {
    const { config, state, outbound, telemetry, canSignIn } = parts;
    this.config = config;
    this.rules = this.rulesOf(config);
    this.limits = new Limiter(config.limits, state, telemetry);
    this.hasToolLimit = serversWithToolLimits(config);
    this.pins = parts.pins;
    this.guards = new GuardRegistry(outbound, config.bounds.serverMessage, telemetry);
    this.guards.configure(config.guards);
    this.validator = new Validator(telemetry.log);
    this.confirmation = new Confirmation(new Approvals(state.vault), state.keys, config.publicUrl, canSignIn);
  }

  /** Returns whether callers may now see something else. */
  configure(next: Config): boolean {
    const { config: old, parts } = this;
    const differs = (key: keyof Config) => !isDeepStrictEqual(old[key], next[key]);
    this.config = next;
    this.guards.configure(next.guards);
    if (differs('limits')) {
      // Counts are in the store, and the old limits hold the slots of their calls in flight until those end.
      void this.limits.close();
      this.limits = new Limiter(next.limits, parts.state, parts.telemetry);
      this.hasToolLimit = serversWithToolLimits(next);
    }
    if (!differs('rules') && !differs('impliedScopes')) return false;
    this.rules = this.rulesOf(next);
    return true;
  }

  /** Whether another spelling of a name or method could get a call to the server past a guard or a limit. */
  selectsByName(server: string): boolean {
    return this.guards.selectByName(server) || (this.hasToolLimit?.(server) ?? false);
  }

  /** Applies the rules again to what a guard rewrote, so that they see what the server gets. */
  authorizeRewrite(call: Call, target: Target, definition: Json | undefined, approved: boolean): void {
    const confirm = this.rules?.enforce(call, target, definition);
    if (!confirm || approved) return;
    const message = 'A guard changed the arguments into ones that need approval, so the call was not made.';
    throw refuse(call.record, { decision: 'deny', rule: confirm.label }, message);
  }

  async close(): Promise<void> {
    await Promise.all([this.limits.close(), this.guards.close(), this.validator.close()]);
  }

  private rulesOf(config: Config): Rules | undefined {
    return config.rules.length > 0 ? new Rules(config, this.parts.telemetry.log) : undefined;
  }
}

function serversWithToolLimits({ limits }: Config): Matcher | undefined {
  const servers = limits.flatMap(({ tool, server = '*' }) => (tool === undefined ? [] : server));
  return servers.length > 0 ? glob(servers) : undefined;
}
