import type { Policy } from '../../policy/policy.ts';
import { note } from '../../policy/refusal.ts';
import type { Call, Caller, CallRecord } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { LISTEN } from '../../protocol/methods.ts';
import type { Endpoints } from './endpoints.ts';
import { View } from './view.ts';

/** Which endpoints exist for a caller, under the servers and rules of the moment. `/mcp` always does. */
export class Views {
  constructor(
    private readonly endpoints: Endpoints,
    private readonly policy: Policy,
  ) {}

  /** Throws `not_found` unless the caller can see the endpoint. */
  require(caller: Caller, name: string, record?: CallRecord): View {
    const view = this.of(caller, name);
    if (view && (name === '' || view.exists)) return view;
    if (record && view?.concealed) note(record, view.concealed);
    throw new Fault('not_found', 'No server or group has this name. Check the URL.');
  }

  /** Absent unless the caller can see the endpoint. */
  find(caller: Caller, name: string): View | undefined {
    const view = this.of(caller, name);
    return name === '' || view?.exists ? view : undefined;
  }

  /** Absent when the subscription may no longer go on. */
  ofSubscription({ caller, endpoint }: Call): View | undefined {
    return this.find(caller, endpoint)?.forMethod(LISTEN);
  }

  private of(caller: Caller, name: string): View | undefined {
    const endpoint = this.endpoints.get(name);
    return endpoint && new View(endpoint, caller, this.policy);
  }
}
