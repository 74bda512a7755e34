import type { ClientRegistry } from './clients/client-registry.ts';
import type { Events } from './events.ts';
import type { Assertions } from './grants/assertions.ts';
import type { Grants } from './grants/grants.ts';
import type { Admission } from './login/admission.ts';
import type { BrowserSessions } from './login/browser-sessions.ts';
import type { Logins } from './login/logins.ts';
import type { OneTimeCodes } from './login/one-time-codes.ts';
import type { SignInParts } from './parts.ts';
import type { createThrottle } from './throttle.ts';

/** What the routes of the authorization server share. */
export interface Services extends SignInParts {
  readonly admission: Admission;
  readonly assertions: Assertions;
  readonly browsers: BrowserSessions;
  readonly clients: ClientRegistry;
  readonly codes: OneTimeCodes;
  readonly events: Events;
  readonly grants: Grants;
  /** Absent when people sign in with one-time codes. */
  readonly logins: Logins | undefined;
  readonly throttle: ReturnType<typeof createThrottle>;
  readonly hasEndpoint: (name: string) => boolean;
}
