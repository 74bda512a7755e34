import { Search } from '../../shared/components/fields.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page } from '../../shared/components/page.tsx';
import { count, matches } from '../../shared/format.ts';
import { href, useParam, usePlace } from '../../shared/location.ts';
import { Period, useTraffic } from '../charts/traffic.tsx';
import { useMe } from '../me.ts';
import { ServerPage } from '../server/server-page.tsx';
import { AddServerPage } from './add-server-page.tsx';
import { addressOf, titleOf, useServers } from './health.tsx';
import { NoServers, type Row, rowsOf, ServerTable } from './server-table.tsx';

export function ServersPage() {
  const { path, params } = usePlace();
  const { isAdmin } = useMe();
  if (path[1]) return <ServerPage key={path[1]} name={path[1]} />;
  return params.add && isAdmin ? <AddServerPage /> : <ServerList />;
}

export function AddServerLink() {
  if (!useMe().isAdmin) return null;
  return (
    <a class="button primary" href={href(['servers'], { add: 'server' })}>
      Add a server
    </a>
  );
}

export function summaryOf(rows: Row[]): string {
  const troubled = rows.filter(({ health }) => health.problem).length;
  return `${count(rows.length, 'server')}${troubled > 0 ? `, ${troubled} of them in trouble` : ''}`;
}

function ServerList() {
  const [servers, traffic] = [useServers(), useTraffic()];
  const [search, setSearch] = useParam('search');
  const rows = rowsOf(servers.data?.servers ?? [], traffic.data);
  const found = rows.filter(({ server }) => matches(search, server.name, titleOf(server), addressOf(server)));
  return (
    <Page title="Servers" lead={servers.data ? summaryOf(rows) : ' '} actions={<AddServerLink />}>
      <Loaded of={servers}>
        {() =>
          rows.length === 0 ? (
            <NoServers />
          ) : (
            <section aria-label="All servers">
              <div class="head">
                <Search label="Find a server" value={search} onSearch={setSearch} />
                <Period />
              </div>
              {found.length > 0 ? <ServerTable rows={found} /> : <Empty title="No server matches" />}
            </section>
          )
        }
      </Loaded>
    </Page>
  );
}
