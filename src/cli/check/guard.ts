import type { IssuerFinding } from '../../auth/issuers/check-issuer.ts';
import type { Config } from '../../config/schema/config.ts';
import type { ServiceEntry } from '../../config/schema/policy.ts';
import { Json } from '../../json/json.ts';
import { toBytes } from '../../json/splice.ts';
import type { Outbound } from '../../net/outbound.ts';
import { HttpGuard } from '../../policy/guards/http-guard.ts';
import { useOf } from '../../policy/selector.ts';
import { ownCall, ownRequest } from '../../protocol/call.ts';
import { ByteBudget } from '../../runtime/byte-budget.ts';
import { reasonOf } from '../../telemetry/error-summary.ts';

const NAME = 'portico-check';
const SAMPLES = { request: { name: NAME, arguments: {} }, result: { resultType: 'complete', content: [] } };

/** Shows a guard's service a made-up call at each stage that it sees. Any clear answer passes, even a block. */
export async function checkGuard(
  entry: ServiceEntry,
  { bounds }: Config,
  outbound: Outbound,
): Promise<IssuerFinding[]> {
  const guard = new HttpGuard(NAME, entry, outbound.dispatcher(new URL(entry.url)), bounds.serverMessage);
  const call = ownCall(ownRequest('tools/call'), new ByteBudget(bounds.bufferedBytes, 1).reservation(''));
  const target = useOf(NAME, { kind: 'tool', name: NAME });
  try {
    for (const stage of entry.on) await guard.check({ call, target, stage, body: Json.read(toBytes(SAMPLES[stage])) });
    return [{ ok: true, found: 'It answers.' }];
  } catch (error) {
    const fix =
      'Every call that it matches is blocked until it answers. Check that it is running, and its "url" and "headers".';
    return [{ ok: false, found: reasonOf(error), fix }];
  }
}
