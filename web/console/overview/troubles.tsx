import type { Trouble } from '../../../src/admin/schemas/troubles.ts';
import { Section } from '../../shared/components/page.tsx';
import { Paged } from '../../shared/components/paged.tsx';
import { Badge, Status } from '../../shared/components/status.tsx';
import { href } from '../../shared/location.ts';
import type { Row } from '../servers/server-table.tsx';

const TITLES: Record<Trouble['kind'], string> = {
  store_unavailable: 'The store is unavailable',
  store_full: 'The store is full',
  store_at_risk: 'The store is at risk',
  config_rejected: 'The config was rejected',
  restart_needed: 'A restart is needed',
  server_left_out: 'A server is left out',
  server_failing: 'A server is failing',
  pins_pending: 'A review is waiting',
};

/** What the gateway reports, and the servers that only their traffic shows to be failing. Errors come first. */
export function Troubles({ reported, troubled }: { reported: Trouble[]; troubled: Row[] }) {
  const isReported = (name: string) =>
    reported.some(({ kind, server }) => kind === 'server_failing' && server === name);
  const more = troubled.flatMap(({ server: { name }, health }): Trouble[] =>
    isReported(name)
      ? []
      : [{ kind: 'server_failing', severity: 'error', server: name, message: health.problem ?? '' }],
  );
  const troubles = [...reported, ...more].sort((a, b) => a.severity.localeCompare(b.severity));
  if (troubles.length === 0) return null;
  return (
    <Section title="Needs attention" actions={<Badge tone="plain">{troubles.length}</Badge>}>
      <Paged items={troubles} size={4}>
        {(shown) => (
          <dl class="card terms troubles">
            {shown.map((trouble) => (
              <div key={`${trouble.server} ${trouble.message}`}>
                <dt>
                  <Status tone={trouble.severity === 'error' ? 'bad' : 'warn'}>{TITLES[trouble.kind]}</Status>
                </dt>
                <dd>
                  {trouble.message} <NextStep {...trouble} />
                  {trouble.details && <pre>{trouble.details.join('\n')}</pre>}
                  {trouble.fix && <small>{trouble.fix}</small>}
                </dd>
              </div>
            ))}
          </dl>
        )}
      </Paged>
    </Section>
  );
}

function NextStep({ kind, server = '' }: Trouble) {
  if (kind === 'pins_pending') return <a href={href(['servers', server], { tab: 'review' })}>Review {server}</a>;
  return kind === 'server_failing' ? <a href={href(['servers', server])}>Open {server}</a> : null;
}
