import type { SigningKeys } from '../auth/tokens/signing-keys.ts';
import type { Config } from '../config/schema/config.ts';
import type { SignIn } from '../oauth-server/sign-in.ts';
import type { Caller } from '../protocol/call.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { Registry } from '../upstream/registry.ts';

export interface AccountParts {
  readonly config: Pick<Config, 'publicUrl'>;
  readonly registry: Registry;
  readonly signIn: SignIn;
  /** It throws unless the caller can see the endpoint. */
  readonly pipeline: { checkEndpoint(caller: Caller, name: string): unknown };
  readonly identityKeys: SigningKeys;
  readonly telemetry: Telemetry;
}
