import type { GuardEntry } from '../../config/schema/policy.ts';
import type { Json } from '../../json/json.ts';
import type { Call, Target } from '../../protocol/call.ts';
import type { Selector } from '../selector.ts';

export type Stage = 'request' | 'result' | 'error' | 'notification';

/** One message for a guard to check. */
export interface GuardRequest {
  readonly call: Call;
  readonly target: Target;
  readonly stage: Stage;
  readonly body: Json;
  /** Looks up the definition of the tool that is called. */
  readonly findTool?: (() => Promise<Json | undefined>) | undefined;
}

export type Answer =
  | { readonly action: 'allow' }
  | { readonly action: 'block'; readonly message: string | undefined }
  | { readonly action: 'rewrite'; readonly body: Json };

/** An entry of the config's `guards`: a team's own service, or a built-in mask. */
export interface Guard {
  readonly label: string;
  readonly entry: GuardEntry;
  readonly selector: Selector;
  /** Rejects unless there is a clear answer in time. */
  check(request: GuardRequest): Promise<Answer>;
}
