import { Json } from '../../../json/json.ts';
import { Splice, toBytes } from '../../../json/splice.ts';
import { Fault } from '../../../protocol/errors.ts';
import { Message } from '../../../protocol/message.ts';
import { META, MODERN_ONLY } from '../../../protocol/methods.ts';
import { amend } from '../../../protocol/results.ts';
import { GATEWAY_INFO, LEGACY_VERSIONS } from '../../../protocol/versions.ts';

/** The capabilities for input requests, which need a stream to the host. */
const INPUT_CAPABILITIES = ['sampling', 'elicitation', 'roots'];
const INPUT_FEATURES = ['form', 'url', 'tools', 'context', 'listChanged'];

/** Sealed, a profile of these sizes gives a session id of under 512 and under 4096 bytes. */
const USUAL_BYTES = 285;
const MAX_BYTES = 2900;
const MAX_NAME_LENGTH = 100;

/** The parts of a host's `initialize` that its session keeps. */
export interface Profile {
  readonly version: string;
  readonly capabilities: Json;
  readonly clientInfo: Json;
}

export function readProfile({ params }: Message, takesStreams: boolean): Profile {
  const asked = params?.get('protocolVersion')?.string;
  const declared = params?.get('capabilities');
  const info = params?.get('clientInfo');
  if (asked === undefined || !declared?.isObject || !info?.isObject) {
    throw new Fault('invalid_params', 'initialize needs "protocolVersion", "capabilities" and "clientInfo".');
  }
  const offered = Json.read(withoutModernOnly(declared));
  const carried = takesStreams ? offered : withoutInputCapabilities(offered);
  const clientInfo = carried.bytes.length + info.bytes.length <= USUAL_BYTES ? info : nameAndVersion(info);
  return {
    version: LEGACY_VERSIONS.find((version) => version === asked) ?? (LEGACY_VERSIONS[0] as string),
    capabilities:
      carried.bytes.length + clientInfo.bytes.length <= MAX_BYTES ? carried : onlyInputCapabilities(carried),
    clientInfo,
  };
}

export function withoutInputCapabilities(capabilities: Json): Json {
  return Json.read(
    toBytes(amend(capabilities, Object.fromEntries(INPUT_CAPABILITIES.map((name) => [name, undefined])))),
  );
}

/** The answer to `initialize`, from the result of `server/discover`. */
export function initializeResult(id: Json | undefined, version: string, discovered: Json): Message {
  const capabilities = discovered.get('capabilities');
  const fields = {
    protocolVersion: version,
    capabilities: capabilities?.isObject ? withoutModernOnly(capabilities) : {},
    serverInfo: discovered.get('_meta')?.get(META.serverInfo) ?? GATEWAY_INFO,
    supportedVersions: undefined,
    resultType: undefined,
    ttlMs: undefined,
    cacheScope: undefined,
  };
  return Message.result(id, amend(discovered, fields), 'ok');
}

/** The tasks of 2025-11-25 and those of the extension are different protocols, and neither is bridged. Events are modern only. */
function withoutModernOnly(capabilities: Json): Buffer {
  const splice = new Splice(capabilities).remove(capabilities, 'tasks');
  const extensions = capabilities.get('extensions');
  const dropped = extensions?.members.filter(({ key }) => MODERN_ONLY.extensions.includes(key)) ?? [];
  if (dropped.length > 0 && dropped.length === extensions?.members.length) splice.remove(capabilities, 'extensions');
  else for (const { key } of dropped) splice.remove(extensions, key);
  return splice.toBytes();
}

function nameAndVersion(info: Json): Json {
  const clipped = (key: string) => info.get(key)?.string?.slice(0, MAX_NAME_LENGTH) ?? '';
  return Json.read(toBytes({ name: clipped('name'), version: clipped('version') }));
}

function onlyInputCapabilities(capabilities: Json): Json {
  const features = ({ members }: Json) =>
    members
      .filter(({ key }) => INPUT_FEATURES.includes(key))
      .map((feature) => [feature.key, feature.isObject ? {} : feature.isTrue]);
  const kept = capabilities.members.filter(({ key }) => INPUT_CAPABILITIES.includes(key));
  return Json.read(toBytes(Object.fromEntries(kept.map((each) => [each.key, Object.fromEntries(features(each))]))));
}
