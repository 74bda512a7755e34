import { Badge } from '../../shared/components/status.tsx';
import type { Reply } from '../../shared/routes.ts';

type Change = Reply<'GET /servers/:server/review'>['removed'][number];

const BADGES = { added: ['good', 'New'], changed: ['warn', 'Changed'], removed: ['bad', 'Removed'] } as const;

export function ChangeTitle({ change: { kind, name, change } }: { change: Change }) {
  const [tone, label] = BADGES[change];
  return (
    <>
      <code>{name}</code>
      <small>{kind}</small>
      <Badge tone={tone}>{label}</Badge>
    </>
  );
}

/** The values that differ between two definitions, each in full, with the part that changed marked. */
export function Diff({ change }: { change: Change }) {
  return change.diff.map(({ path, before, after }) => {
    const [old, now] = [wordsOf(before), wordsOf(after)];
    const start = sharedLength(old, now);
    const end = sharedLength(old.slice(start).reverse(), now.slice(start).reverse());
    const side = (words: string[]) => {
      const middle = words.slice(start, words.length - end).join('');
      return (
        <pre>
          {words.slice(0, start).join('')}
          {before && after && middle ? <mark>{middle}</mark> : middle}
          {words.slice(words.length - end).join('')}
        </pre>
      );
    };
    return (
      <div class="diff" key={path}>
        {path !== '' && <code>{path}</code>}
        {before && <del>{side(old)}</del>}
        {after && <ins>{side(now)}</ins>}
      </div>
    );
  });
}

const wordsOf = (text = ''): string[] => text.match(/\w+|\W/gu) ?? [];

function sharedLength(a: string[], b: string[]): number {
  const differing = a.findIndex((word, index) => word !== b[index]);
  return differing < 0 ? a.length : differing;
}
