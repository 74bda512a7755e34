import type { StepOutcome } from '../../gateway/explain-call.ts';
import { Json } from '../../json/json.ts';
import type { Item } from '../../protocol/item.ts';
import type { Server } from '../../upstream/server.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import { explainCall, previewAccess, type Statement } from '../schemas/access.ts';
import { currentFailure } from '../servers/failure.ts';
import { statedCaller } from '../stated-caller.ts';
import { serverNamed } from './servers.ts';

const NO_ENDPOINT = 'There is no such endpoint. GET /api/gateway lists them.';
const REVOKED: StepOutcome = { step: 'revocations', outcome: 'stops', rule: 'revoked', why: 'The caller is revoked.' };
const NOT_REVOKED: StepOutcome = { step: 'revocations', outcome: 'passes', why: 'The caller is not revoked.' };

/** Routes that show what a described caller could do. No token is made, and no server is asked in their name. */
export function accessRoutes(parts: AdminParts): Route[] {
  const { config, gateway, auth } = parts;
  const callerFrom = (stated: Statement) => {
    const caller = statedCaller(stated, config.publicUrl);
    if (!caller) throw new ApiError(400, 'These claims name no one. "sub" must be text.');
    return caller;
  };

  const seen = async (server: Server): Promise<Item[]> => {
    const { approved, pending } = await gateway.pinning.review(server, false);
    // A changed definition takes the place of the approved one, as it would in a person's list.
    const latest = new Map([...approved, ...pending].map((version) => [`${version.kind} ${version.name}`, version]));
    return [...latest.values()].flatMap(({ kind, name, definition }) =>
      kind === 'server' ? [] : { kind, name, definition: Json.read(Buffer.from(definition)) },
    );
  };

  return [
    route(previewAccess, async ({ body }) => {
      const caller = callerFrom(body.caller);
      const servers = await gateway.preview.of(caller, body.endpoint, seen);
      if (!servers) throw new ApiError(404, NO_ENDPOINT);
      const withCauses = servers.map((each) => {
        const server = each.problem && parts.registry.get(each.server);
        return { ...each, problem: (server && currentFailure(server)?.problem) || each.problem };
      });
      return { revoked: auth.revocations.matches(caller), servers: withCauses };
    }),

    route(explainCall, async ({ body }) => {
      const [server, caller] = [serverNamed(parts, body.server), callerFrom(body.caller)];
      const explained = await gateway.preview.explain(caller, server, body, seen);
      if (!explained) throw new ApiError(404, NO_ENDPOINT);
      const all = [auth.revocations.matches(caller) ? REVOKED : NOT_REVOKED, ...explained.steps, ofServer(server)];
      const first = (wanted: StepOutcome['outcome']) => all.find(({ outcome }) => outcome === wanted);
      const stop = first('stops');
      const steps = stop ? all.slice(0, all.indexOf(stop) + 1) : all;
      const decidedBy = (stop ?? first('waits') ?? first('unknown'))?.step ?? 'rules';
      const refusal = stop?.rule && stop.step !== 'rules' && ({ decision: 'deny', rule: stop.rule } as const);
      const isHidden = stop && ['revocations', 'endpoint', 'definition'].includes(stop.step);
      return { ...explained.byRules, ...refusal, ...(isHidden && { listed: false }), steps, decidedBy };
    }),
  ];
}

function ofServer(server: Server): StepOutcome {
  const step = 'server';
  const failure = currentFailure(server);
  if (failure) return { step, outcome: server.health.state === 'down' ? 'stops' : 'unknown', why: failure.problem };
  if (server.upstream.connectTool)
    return { step, outcome: 'unknown', why: 'It needs the person to have connected their own account.' };
  return { step, outcome: 'passes', why: 'It is not known to be failing.' };
}
