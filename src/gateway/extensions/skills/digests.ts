import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Json } from '../../../json/json.ts';
import { refuse } from '../../../policy/refusal.ts';
import { segmentsOf } from '../../../policy/skill-index.ts';
import { filesOf, SKILLS } from '../../../protocol/extensions/skills.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Server } from '../../../upstream/server.ts';
import type { Context, Step } from '../../pipeline/step.ts';
import { UNAPPROVED } from '../../routing/view.ts';
import type { ExtensionParts } from '../extension.ts';
import { findSkills, hidden, listedSkills } from './locate.ts';

const READ = 'resources/read';
/** The part of each result that a host checks against a digest or a file. */
const CHECKED_FIELDS = new Map([
  [READ, 'contents'],
  [SKILLS.get, 'skill'],
]);

/** Serves a skill's files only as their manifest has them: approved, on a pinned server, and unchanged by guards. */
export function keepDigestsValid(parts: ExtensionParts): Step {
  const { policy } = parts;
  /** The digest that an approved manifest gives the file that a call reads. */
  const approvedDigests = new WeakMap<Context, string>();

  async function requireApproved(context: Context, server: Server): Promise<void> {
    const { call, target } = context;
    const listed = await listedSkills(parts, server, call);
    if (!listed || !policy.skills.membershipOf(server, target.name)) return;
    const approved = policy.skills
      .holding(server, target.name)
      .flatMap(({ uri }) => listed.get(uri) ?? [])
      .filter((skill) => policy.pins.approves(server.name, skill));
    const path = segmentsOf(target.name).join('/');
    const files = approved.flatMap(filesOf);
    const file =
      files.find(({ uri }) => uri === target.name) ?? files.find(({ uri }) => segmentsOf(uri).join('/') === path);
    if (file) approvedDigests.set(context, file.digest);
    else if (!approved.some((skill) => target.method !== READ || filesOf(skill).length === 0)) {
      throw hidden(context, UNAPPROVED);
    }
  }

  async function blockIfChecked({ call, target }: Context, server: Server, guard: string): Promise<void> {
    await findSkills(parts, server, call, target.name);
    if (!policy.skills.holding(server, target.name).some(({ hasDigests }) => hasDigests)) return;
    const message = `The guard "${guard}" would have to change this part of a skill, which would break its digest, so it is withheld.`;
    throw refuse(call.record, { decision: 'blocked', rule: guard }, message);
  }

  function requireDigest(context: Context, result: Json | undefined): void {
    const digest = approvedDigests.get(context);
    if (!digest || (result?.get('contents')?.items ?? []).every((content) => digestOf(content) === digest)) return;
    const message = 'This file is not the one that was approved with its skill, so it is withheld.';
    throw refuse(context.call.record, UNAPPROVED, message);
  }

  return {
    request(context) {
      const { server, target } = context;
      const readsSkills = target.method === READ || target.method === SKILLS.readDirectory;
      return readsSkills && server?.entry.pin ? requireApproved(context, server) : undefined;
    },

    response(context, response): Message | Promise<Message> {
      const { server, target, guards } = context;
      const field = CHECKED_FIELDS.get(target.method);
      if (!server || !field) return response;
      const rewrite = guards?.resultRewrite;
      if (target.method === READ) requireDigest(context, rewrite?.original ?? response.result);
      if (!rewrite || isDeepStrictEqual(rewrite.original.get(field)?.parse(), response.result?.get(field)?.parse())) {
        return response;
      }
      return blockIfChecked(context, server, rewrite.guard).then(() => response);
    },
  };
}

function digestOf(content: Json): string {
  const bytes = content.get('text')?.string ?? Buffer.from(content.get('blob')?.string ?? '', 'base64');
  return `sha256:${hash('sha256', bytes)}`;
}
