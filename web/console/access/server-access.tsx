import { Section } from '../../shared/components/page.tsx';
import { Notice, Status, type Tone } from '../../shared/components/status.tsx';
import { type Column, Table } from '../../shared/components/table.tsx';
import { hrefWith } from '../../shared/location.ts';
import type { Reply } from '../../shared/routes.ts';
import { Trail } from './trail.tsx';

type Access = Reply<'POST /preview'>['servers'][number];
type Item = Access['items'][number];

const HIDDEN_BY = new Map([
  ['default', 'No rule allows it'],
  ['pin', 'Its definition is not approved'],
  ['group', 'The group does not include it'],
  ['excluded', 'The server’s settings leave it out'],
]);

const whyHidden = (rule = '') => HIDDEN_BY.get(rule) ?? `Denied by ${rule}`;

/** What a caller would see of one server. */
export function ServerAccess({ access, revoked }: { access: Access; revoked: boolean }) {
  const { server, hiddenBy, rules, items, problem } = access;
  const columns: Column<Item>[] = [
    {
      title: 'Name',
      class: 'third',
      cell: ({ name, kind }) => (
        <div class="title">
          <code>{name}</code>
          {kind !== 'tool' && <small>{kind}</small>}
        </div>
      ),
    },
    {
      title: 'Verdict',
      class: 'whole',
      cell: (item) => {
        const [tone, label] = revoked ? (['bad', 'Revoked'] as const) : verdictOf(item);
        return <Status tone={tone}>{label}</Status>;
      },
    },
    {
      title: 'Why',
      cell: (item) => (
        <>
          {reasonOf(item)}
          {item.dryRun.length > 0 && <small>Dry runs that may apply: {item.dryRun.join(', ')}</small>}
        </>
      ),
    },
    {
      title: 'Steps',
      class: 'action',
      cell: ({ name, kind }) => (
        <a href={hrefWith({ server, kind, name })} aria-label={`Explain ${name}`}>
          Explain
        </a>
      ),
    },
  ];
  const actions = (
    <>
      {items.length > 0 && (
        <small>
          {items.filter(({ shown }) => shown).length} of {items.length} listed
        </small>
      )}
      <a href={hrefWith({ server })}>Try a call</a>
    </>
  );
  return (
    <Section title={server} actions={actions}>
      {hiddenBy && (
        <Notice tone="plain">
          The whole server is hidden. {whyHidden(hiddenBy)}.
          {rules.length > 0 ? <Trail rules={rules} /> : ' No rule names this server.'}
        </Notice>
      )}
      {problem && <Notice tone="warn">{problem}</Notice>}
      {!hiddenBy && !problem && items.length === 0 && <Notice tone="plain">It offers nothing.</Notice>}
      {!hiddenBy && items.length > 0 && (
        <Table columns={columns} rows={items} keyOf={({ kind, name }) => `${kind} ${name}`} size={15} />
      )}
    </Section>
  );
}

function verdictOf({ shown, missingScopes, confirm, dependsOnArguments, guarded }: Item): [Tone, string] {
  if (!shown) return ['plain', 'Hidden'];
  if (missingScopes.length > 0) return ['warn', 'Needs scopes'];
  if (dependsOnArguments) return ['warn', 'Depends'];
  if (confirm) return ['warn', 'Asks first'];
  return guarded ? ['warn', 'Guarded'] : ['good', 'Allowed'];
}

function reasonOf({ shown, rule, missingScopes, confirm, dependsOnArguments, guarded }: Item): string {
  if (!shown) return whyHidden(rule);
  const terms = [
    rule ? `Allowed by ${rule}` : 'No rule stands in its way',
    missingScopes.length > 0 && `once the token has ${missingScopes.join(', ')}`,
    confirm && 'if it is confirmed',
    dependsOnArguments && 'depending on the arguments',
    guarded && 'if the guards pass it',
  ];
  return terms.filter(Boolean).join(', ');
}
