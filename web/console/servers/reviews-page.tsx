import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page } from '../../shared/components/page.tsx';
import { Status } from '../../shared/components/status.tsx';
import { type Column, Table } from '../../shared/components/table.tsx';
import { count } from '../../shared/format.ts';
import { href } from '../../shared/location.ts';
import { type Server, titleOf, useServers } from './health.tsx';

const COLUMNS: Column<Server>[] = [
  {
    title: 'Server',
    cell: (server) => (
      <div class="title">
        <a href={href(['servers', server.name], { tab: 'review' })}>{titleOf(server)}</a>
      </div>
    ),
  },
  {
    title: 'Waiting for approval',
    cell: ({ pending }) => {
      if (pending === undefined) return <Status tone="plain">Not known</Status>;
      return <Status tone={pending ? 'warn' : 'good'}>{pending ? count(pending, 'definition') : 'Nothing'}</Status>;
    },
  },
];

export function ReviewsPage() {
  const servers = useServers();
  return (
    <Page title="Reviews" lead="Hosts get only the approved definitions of a pinned server.">
      <Loaded of={servers}>
        {(data) => {
          const pinned = data.servers.filter(({ entry }) => entry.pin);
          pinned.sort((a, b) => (b.pending ?? 0) - (a.pending ?? 0));
          if (pinned.length > 0) return <Table columns={COLUMNS} rows={pinned} keyOf={({ name }) => name} />;
          return (
            <Empty title="No server is pinned">
              With <code>pin</code>, a server’s new and changed tools wait here until someone approves them.
            </Empty>
          );
        }}
      </Loaded>
    </Page>
  );
}
