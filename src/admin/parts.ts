import type { Auth } from '../auth/auth.ts';
import type { Config } from '../config/schema/config.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { History } from '../history/history.ts';
import type { SignIn } from '../oauth-server/sign-in.ts';
import type { ByteBudget } from '../runtime/byte-budget.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { EntryParser, Registry } from '../upstream/registry.ts';
import type { FileChanges } from './servers/file-changes.ts';

export interface AdminParts {
  readonly config: Config;
  readonly state: State;
  readonly telemetry: Telemetry;
  readonly budget: ByteBudget;
  readonly auth: Auth;
  readonly registry: Registry;
  readonly gateway: Gateway;
  readonly history: History | undefined;
  readonly parseServerEntry: EntryParser;
  readonly signIn: SignIn;
  readonly fileChanges: FileChanges;
  readonly isReady: () => boolean;
}
