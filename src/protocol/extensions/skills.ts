import { z } from 'zod';
import type { Json } from '../../json/json.ts';
import type { Item } from '../item.ts';

/** The names of the Skills extension (SEP-2640). */
export const SKILLS = {
  id: 'io.modelcontextprotocol/skills',
  list: 'skills/list',
  get: 'skills/get',
  readDirectory: 'resources/directory/read',
} as const;

/** A skill is named by the URI of this file in its root directory. */
export const SKILL_FILE = '/SKILL.md';

const file = z.object({ uri: z.string(), digest: z.string().regex(/^sha256:[\da-f]{64}$/), size: z.int().min(0) });
const characters = (most: number) => z.string().refine((text) => text !== '' && [...text].length <= most);
const entry = z.object({
  uri: z.string().endsWith(SKILL_FILE),
  frontmatter: z.object({
    name: characters(64).regex(/^[\da-z]+(-[\da-z]+)*$/),
    description: characters(1024),
    compatibility: characters(500).optional(),
    metadata: z.record(z.string(), z.string()).optional(),
  }),
  resources: z.union([z.literal('dynamic'), z.array(file)]),
  _meta: z.record(z.string(), z.unknown()).optional(),
});

export type SkillFile = z.infer<typeof file>;

/** Why hosts would refuse a skill's entry. It cannot be repaired, since it has to agree with the skill's files. */
export function skillProblem(value: unknown): string | undefined {
  const { data, error } = entry.safeParse(value);
  if (error) return `its "${error.issues[0]?.path.join('.')}" is not valid`;
  const { uri, frontmatter, resources } = data;
  const own = URL.parse(uri)?.href;
  if (!own || skillNameOf(own) !== frontmatter.name) return 'its URI does not end in its name';
  if (resources === 'dynamic') return undefined;
  const uris = new Set(resources.map((each) => URL.parse(each.uri)?.href ?? ''));
  if (uris.size < resources.length) return 'it lists a file twice';
  if (!uris.has(own)) return 'it does not list its SKILL.md';
  const root = `${rootOf(own)}/`;
  const isInside = (each: string) =>
    each.startsWith(root) && !/[?#]|%2f|%00|\/(\/|$)/i.test(each.slice(root.length - 1));
  return [...uris].every(isInside) ? undefined : 'it lists a file outside its directory';
}

/** The URI of a skill's directory, from that of its `SKILL.md`. */
export function rootOf(uri: string): string {
  return uri.slice(0, -SKILL_FILE.length);
}

export function skillNameOf(uri: string): string {
  return rootOf(uri).split('/').at(-1) as string;
}

/** The files of a valid skill. One whose content is generated lists none. */
export function filesOf({ definition }: Pick<Item, 'definition'>): SkillFile[] {
  const files = definition.get('resources');
  return files?.kind === 'array' ? (files.parse() as SkillFile[]) : [];
}

/** The skill that an entry describes, or why it is not valid. */
export function skillIn(definition: Json | undefined): Item | string {
  if (!definition || definition.repeatsKey) return 'it has no single entry';
  const name = definition.get('uri')?.string as string;
  return skillProblem(definition.parse()) ?? { kind: 'skill', name, definition };
}
