import type { Json } from '../../../json/json.ts';
import { INVALID_PARAMS, METHOD_NOT_FOUND } from '../../../protocol/errors.ts';
import { SKILLS, skillIn } from '../../../protocol/extensions/skills.ts';
import type { Message } from '../../../protocol/message.ts';
import { badReply } from '../../../upstream/faults.ts';
import type { Server } from '../../../upstream/server.ts';
import type { Context, Step } from '../../pipeline/step.ts';
import { exposeUri, splitUri } from '../../routing/names.ts';
import type { Extension, ExtensionParts } from '../extension.ts';
import { keepDigestsValid } from './digests.ts';
import { readDirectory, showDirectory } from './directories.ts';
import { hidden, locateSkills } from './locate.ts';

/**
 * Skills. A skill is a directory of resources with a manifest of their digests. A merged endpoint renames the URIs and
 * never the content, so every digest stays valid.
 */
export const skills: Extension = {
  id: SKILLS.id,
  mergeCapability: (declared) => ({
    directoryRead: declared.some((each) => each.get('directoryRead')?.isTrue) || undefined,
  }),
  names: new Map([
    [SKILLS.get, { kind: 'skill', param: 'uri' }],
    [SKILLS.readDirectory, { kind: 'resource', param: 'uri' }],
  ]),
  urisIn: ({ kind, definition }) => (kind === 'skill' ? fileUrisIn(definition) : []),
  beforePolicy: (parts) => [showToCaller(parts), locateSkills(parts), keepDigestsValid(parts)],
  afterPolicy: (parts) => [readDirectory(parts)],
};

/** Keeps from the caller what they may not see of an entry or a directory, and puts the host's names into the rest. */
function showToCaller(parts: ExtensionParts): Step {
  return {
    response(context, response) {
      const { asked, server, target, view } = context;
      if (!server || (target.method !== SKILLS.get && target.method !== SKILLS.readDirectory)) return response;
      const { result, errorCode } = response;
      const { singleServer } = view.endpoint;
      if (errorCode === INVALID_PARAMS ? view.restricts(server) : errorCode === METHOD_NOT_FOUND && !singleServer) {
        throw hidden(context, undefined);
      }
      if (!result || response.outcome !== 'ok') return response;

      // Hosts check that they get the URI that they asked for, so one that came without a prefix is answered so.
      const isPrefixed =
        !singleServer && splitUri(asked.request.params?.get('uri')?.string ?? '')?.server === server.name;
      const rename = (uri: string) => (isPrefixed ? exposeUri(server.name, uri) : uri);
      const shown =
        target.method === SKILLS.get
          ? showEntry(context, server, response, rename)
          : showDirectory(parts, context, server, response, rename);
      return view.perCaller ? shown.edit((splice) => splice.set(shown.result as Json, 'cacheScope', 'private')) : shown;
    },
  };
}

function showEntry(context: Context, server: Server, response: Message, rename: (uri: string) => string): Message {
  const skill = skillIn(response.result?.get('skill'));
  if (typeof skill === 'string') throw badReply(server.name, `sent a skill that is not valid: ${skill}`);
  const ruling = context.view.hides(server, skill);
  if (ruling) throw hidden(context, ruling);
  return response.edit((splice) => {
    for (const uri of [skill.definition.get('uri'), ...fileUrisIn(skill.definition)]) {
      splice.replace(uri as Json, rename(uri?.string as string));
    }
  });
}

function fileUrisIn(skill: Json): (Json | undefined)[] {
  return skill.get('resources')?.items.map((file) => file.get('uri')) ?? [];
}
