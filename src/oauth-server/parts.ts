import type { Auth } from '../auth/auth.ts';
import type { Config } from '../config/schema/config.ts';
import type { Outbound } from '../net/outbound.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';

export interface SignInParts {
  readonly config: Pick<Config, 'auth' | 'bounds' | 'publicUrl' | 'rules'>;
  readonly state: State;
  readonly outbound: Outbound;
  readonly telemetry: Telemetry;
  readonly auth: Auth;
  /** Whether anything is served under this name. Default: every name is. */
  readonly hasEndpoint?: (name: string) => boolean;
}
