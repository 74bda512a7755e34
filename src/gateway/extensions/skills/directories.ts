import { FOR_BROWSING } from '../../../catalog/lookup.ts';
import { DISCOVER } from '../../../catalog/snapshot.ts';
import type { Json } from '../../../json/json.ts';
import { Splice } from '../../../json/splice.ts';
import { filesOf, SKILLS } from '../../../protocol/extensions/skills.ts';
import { Message } from '../../../protocol/message.ts';
import { capabilityFor } from '../../../protocol/methods.ts';
import { ownResult, UNCACHED } from '../../../protocol/results.ts';
import type { Server } from '../../../upstream/server.ts';
import type { Context, Step } from '../../pipeline/step.ts';
import type { ExtensionParts } from '../extension.ts';
import { hidden, listedSkills, withSlash } from './locate.ts';

const DIRECTORY_TYPE = 'inode/directory';

/**
 * Gives the server its own cursor back. A merged endpoint offers directories if any of its servers does, so for the
 * others it answers from their manifests.
 */
export function readDirectory(parts: ExtensionParts): Step {
  async function answerUnlessDeclared(context: Context, server: Server): Promise<Message | undefined> {
    const { call, target } = context;
    const { result } = await parts.catalog.get(server, call, DISCOVER, FOR_BROWSING);
    if (capabilityFor(result.get('capabilities'), SKILLS.list)?.get('directoryRead')?.isTrue) return undefined;
    const children = new Map<string, object>();
    for (const { uri, size } of [...((await listedSkills(parts, server, call))?.values() ?? [])].flatMap(filesOf)) {
      if (!uri.startsWith(target.name)) continue;
      const [name = '', ...below] = uri.slice(target.name.length).split('/');
      children.set(name, {
        uri: target.name + name,
        name,
        ...(below.length > 0 ? { mimeType: DIRECTORY_TYPE } : { size }),
      });
    }
    if (children.size === 0) throw hidden(context, undefined);
    return Message.result(call.request.id, ownResult({ resources: [...children.values()], ...UNCACHED }));
  }

  return {
    request(context) {
      const { call, server, target, view } = context;
      if (!server || target.method !== SKILLS.readDirectory) return undefined;
      const sealed = call.request.params?.get('cursor');
      if (sealed) {
        const own = parts.seals.open('cursor', call, subjectOf(context), sealed, 'Read the directory from the start.');
        context.call = { ...call, request: call.request.edit((splice) => splice.replace(sealed, own)) };
      }
      return view.endpoint.singleServer ? undefined : answerUnlessDeclared(context, server);
    },
  };
}

/** A page of a directory, with only the children that the caller sees. */
export function showDirectory(
  { seals }: ExtensionParts,
  context: Context,
  server: Server,
  response: Message,
  rename: (uri: string) => string,
): Message {
  const result = response.result as Json;
  const children = (result.get('resources')?.items ?? []).flatMap((child) => {
    const uri = child.get('uri')?.string;
    if (uri === undefined) return [];
    const name = child.get('mimeType')?.string === DIRECTORY_TYPE ? withSlash(uri) : uri;
    const isShown = context.view.shows(server, { kind: 'resource', name });
    return isShown ? new Splice(child).set(child, 'uri', rename(uri)).toBytes() : [];
  });
  const next = result.get('nextCursor')?.string;
  const nextCursor = next === undefined ? undefined : seals.seal('cursor', context.asked, subjectOf(context), next);
  return response.edit((splice) => splice.merge(result, [], { resources: children, nextCursor }));
}

function subjectOf({ target }: Context): string {
  return `${target.server} ${target.method} ${target.name}`;
}
