import { useEffect } from 'preact/hooks';
import { Loaded } from '../../shared/components/loaded.tsx';
import { Page, Section } from '../../shared/components/page.tsx';
import { count } from '../../shared/format.ts';
import { POLL_MS, useApi } from '../../shared/use-api.ts';
import { TrafficSection, useTraffic } from '../charts/traffic.tsx';
import { useServers } from '../servers/health.tsx';
import { NoServers, type Row, rowsOf, ServerTable } from '../servers/server-table.tsx';
import { AddServerLink, summaryOf } from '../servers/servers-page.tsx';
import { FailingTools } from './failing-tools.tsx';
import { Troubles } from './troubles.tsx';

const BUSIEST = 5;

export function OverviewPage() {
  const gateway = useApi('GET /gateway', {}, { pollMs: POLL_MS }).data;
  const troubles = useApi('GET /troubles', {}, { pollMs: POLL_MS });
  const [servers, traffic] = [useServers(), useTraffic()];
  const rows = rowsOf(servers.data?.servers ?? [], traffic.data);
  const troubled = rows.filter(({ health }) => health.problem);
  // A server's first answer comes sooner than the next poll of the troubles.
  useEffect(() => void (troubled.length > 0 && troubles.reload()), [troubled.length]);
  const callsOf = ({ series }: Row) => series?.total.calls ?? 0;
  const lead = (
    <>
      {servers.data && summaryOf(rows)}
      {servers.data && gateway && (
        <>
          , behind <a href="#/connect">{gateway.endpoints[0]?.url}</a>
        </>
      )}
    </>
  );
  return (
    <Page title="Overview" lead={lead} actions={<AddServerLink />}>
      <Loaded of={troubles}>
        {(data) => (
          <>
            <Troubles reported={data.troubles} troubled={troubled} />
            <FailingTools />
            {servers.data && rows.length === 0 ? (
              <NoServers />
            ) : (
              <TrafficSection traffic={troubles.error && traffic.data ? { ...traffic, error: undefined } : traffic} />
            )}
            {rows.length > 0 && (
              <Section title="Busiest servers" actions={<a href="#/servers">All servers</a>}>
                <ServerTable rows={rows.toSorted((a, b) => callsOf(b) - callsOf(a)).slice(0, BUSIEST)} />
              </Section>
            )}
          </>
        )}
      </Loaded>
      {gateway && (
        <footer>
          <span>Portico {gateway.version}</span>
          <span>{count(gateway.replicas.length, 'replica')}</span>
          {gateway.store.reachable && <span>{gateway.store.summary}</span>}
        </footer>
      )}
    </Page>
  );
}
