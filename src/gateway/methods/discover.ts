import type { Catalog } from '../../catalog/catalog.ts';
import type { ListRetry } from '../../catalog/fetching/list-retry.ts';
import { hintsOf } from '../../catalog/freshness.ts';
import type { Json } from '../../json/json.ts';
import { instructionsIn } from '../../policy/pins/versions.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Call } from '../../protocol/call.ts';
import { Message } from '../../protocol/message.ts';
import { amend, ownResult } from '../../protocol/results.ts';
import { SUPPORTED_VERSIONS } from '../../protocol/versions.ts';
import { EXTENSIONS } from '../extensions/index.ts';
import type { View } from '../routing/view.ts';
import { freshnessOfWhole, gatherSnapshots } from './gather.ts';
import { SEARCH_INSTRUCTIONS } from './search.ts';

interface Parts {
  readonly catalog: Catalog;
  readonly policy: Policy;
  readonly listRetry: ListRetry;
}

interface Discovered {
  readonly server: string;
  readonly result: Json;
  /** Absent too while they wait for approval. */
  readonly instructions: Json | undefined;
}

/** Answers `server/discover`. The versions are the gateway's, because it is the gateway that hosts speak to. */
export async function discover(call: Call, view: View, parts: Parts): Promise<Message> {
  const { singleServer, search } = view.endpoint;
  const gathered = await gatherSnapshots(parts, view, view.servers, call);
  const found = gathered.parts.map(({ server: { name, entry }, value }): Discovered => {
    const result = value.result;
    const given = instructionsIn(result);
    const served = given && (!entry.pin || parts.policy.pins.approves(name, given));
    return { server: name, result, instructions: served ? given.definition : undefined };
  });
  const fields = { supportedVersions: SUPPORTED_VERSIONS, ...hintsOf(freshnessOfWhole(gathered, view)) };
  if (singleServer && found[0]) {
    const { result, instructions } = found[0];
    return Message.result(call.request.id, amend(result, { ...fields, instructions }));
  }
  const capabilities = mergeCapabilities(found, gathered.failed.length > 0);
  return Message.result(
    call.request.id,
    ownResult({ ...fields, capabilities, instructions: mergeInstructions(found, search) }),
  );
}

/**
 * Servers come and go, so every list can change. A host may discover only once, so while a server is unavailable its
 * lists are assumed to exist.
 */
function mergeCapabilities(found: readonly Discovered[], incomplete: boolean): object {
  const declared = (name: string) => found.flatMap(({ result }) => result.get('capabilities')?.get(name) ?? []);
  const ifAny = <T>(name: string, value: T) => (declared(name).length > 0 ? value : undefined);
  const subscribe = declared('resources').some((resources) => resources.get('subscribe')?.isTrue) || undefined;
  const prompts = { listChanged: true };
  const resources = { listChanged: true, subscribe };
  // Any other extension has methods or names that a merged endpoint would not know where to send.
  const extensions = EXTENSIONS.flatMap(({ id, mergeCapability }) => {
    const settings = declared('extensions').flatMap((each) => each.get(id) ?? []);
    return settings.length > 0 ? [[id, mergeCapability?.(settings) ?? settings.at(-1)]] : [];
  });
  return {
    tools: { listChanged: true },
    prompts: incomplete ? prompts : ifAny('prompts', prompts),
    resources: incomplete ? resources : ifAny('resources', resources),
    completions: ifAny('completions', {}),
    logging: ifAny('logging', {}),
    extensions: extensions.length > 0 ? Object.fromEntries(extensions) : undefined,
  };
}

function mergeInstructions(found: readonly Discovered[], search: boolean): string | undefined {
  const sections = found.flatMap(({ server, instructions }) => {
    const text = instructions?.string?.trim();
    return text ? `## ${server}\nIts tools and prompts are named ${server}__<name>.\n\n${text}` : [];
  });
  return [...(search ? [SEARCH_INSTRUCTIONS] : []), ...sections].join('\n\n') || undefined;
}
