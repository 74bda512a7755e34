import { note } from '../../../policy/refusal.ts';
import type { Call, HeaderFields } from '../../../protocol/call.ts';
import { deriveParamHeaders } from '../../../protocol/http/param-headers.ts';
import type { Item } from '../../../protocol/item.ts';
import { type ArgumentChanges, argumentChanges, withChanges } from '../../shaping/arguments.ts';
import { shapeResult } from '../../shaping/result.ts';
import type { Step } from '../step.ts';
import { mirrorsIn } from './param-headers.ts';

const UNFILLED = { decision: 'deny', rule: 'tools' };

/** Fills in a tool's fixed and default arguments, so that later steps see what the server will get, and filters its result. */
export function shape(): Step {
  return {
    request(context) {
      const { server, call, target, item } = context;
      if (!server || !item?.shown) return;
      const args = call.request.params?.get('arguments');
      let changes: ArgumentChanges | undefined;
      try {
        changes = argumentChanges(server.entry, target, call.caller, args, item.definition);
      } catch (error) {
        note(call.record, UNFILLED);
        throw error;
      }
      if (!changes) return;
      const changed = withChanges(call, changes);
      const paramHeaders = headersFor(changed, item, changes);
      context.call = paramHeaders === call.paramHeaders ? changed : { ...changed, paramHeaders };
      call.record.arguments = changed.request.params?.get('arguments');
    },

    response: ({ server, target }, response) =>
      server?.entry.tools && target.kind === 'tool'
        ? shapeResult(server.entry, target.name, response, response.result)
        : response,
  };
}

/** The headers of the arguments that were filled in are made here. The host's other headers are checked as usual. */
function headersFor({ paramHeaders, request }: Call, item: Item, { set }: ArgumentChanges): HeaderFields | undefined {
  const mirrors = mirrorsIn(item).filter(({ path: [name = ''] }) => set.has(name));
  if (!paramHeaders || mirrors.length === 0) return paramHeaders;
  const others = Object.entries(paramHeaders).filter(([name]) => !mirrors.some(({ header }) => header === name));
  return { ...Object.fromEntries(others), ...deriveParamHeaders(mirrors, request.params?.get('arguments')) };
}
