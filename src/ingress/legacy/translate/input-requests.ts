import type { Json } from '../../../json/json.ts';
import { Splice } from '../../../json/splice.ts';
import { Fault } from '../../../protocol/errors.ts';
import { HOST_ERROR, isInputRequest, lacking } from '../../../protocol/input-requests.ts';
import { randomId } from '../../../state/keys.ts';
import { SINCE } from '../era.ts';
import { substituteBlock } from './content.ts';
import { lowerForm } from './forms.ts';

/** One entry of `inputRequests`, ready to be sent as a request of its own. */
export interface InputRequest {
  readonly key: string;
  readonly method: string;
  readonly params: Buffer | undefined;
  /** Its server is a legacy one, which can be given the host's error. */
  readonly takesError: boolean;
}

/** Throws unless a host of this version, with these capabilities, can be asked it. */
export function toInputRequest(request: Json, version: string, capabilities: Json): InputRequest {
  const method = request.get('method')?.string ?? '';
  const params = request.get('params');
  if (!isInputRequest(method)) {
    throw new Fault('server_bad_reply', 'The server asked for input that is not elicitation, sampling or roots.');
  }
  const requiredCapabilities = lacking(capabilities, method, params);
  if (requiredCapabilities) {
    const needed = Object.entries(requiredCapabilities).flatMap(([name, parts]) => [name, ...Object.keys(parts)]);
    const message = `This call needs the capability "${needed.join('.')}", which the host did not declare or has no stream for.`;
    throw new Fault('missing_capability', message, { data: { requiredCapabilities } });
  }
  const lowered = params?.isObject ? lowerParams(method, params, version) : undefined;
  return { key: request.key, method, params: lowered, takesError: request.get(HOST_ERROR) !== undefined };
}

function lowerParams(method: string, params: Json, version: string): Buffer {
  const splice = new Splice(params);
  if (method === 'sampling/createMessage') {
    if (version < SINCE.samplingBlocks) lowerSampling(splice, params, version);
  } else if (params.get('mode')?.string === 'url') {
    if (!params.get('elicitationId')) splice.set(params, 'elicitationId', randomId());
  } else if (version < SINCE.richChoices) {
    const schema = params.get('requestedSchema');
    if (schema?.isObject) splice.replace(schema, lowerForm(schema, version));
  }
  return splice.toBytes();
}

/** An older sampling message has exactly one block. */
function lowerSampling(splice: Splice, params: Json, version: string): void {
  const messages = (params.get('messages')?.items ?? []).flatMap((message) => {
    const content = message.get('content');
    if (!content) return [message.bytes];
    return (content.kind === 'array' ? content.items : [content]).map((block) =>
      new Splice(message).replace(content, substituteBlock(block, version, false) ?? block).toBytes(),
    );
  });
  splice.set(params, 'messages', messages);
}
