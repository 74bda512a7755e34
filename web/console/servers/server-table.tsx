import { Empty } from '../../shared/components/loaded.tsx';
import { Badge } from '../../shared/components/status.tsx';
import { type Column, Table } from '../../shared/components/table.tsx';
import { duration, NONE, percent } from '../../shared/format.ts';
import { href } from '../../shared/location.ts';
import { type Series, Sparkline, seriesOf, type Traffic } from '../charts/traffic.tsx';
import {
  addressOf,
  failuresIn,
  type Health,
  HealthStatus,
  healthOf,
  protocolOf,
  type Server,
  titleOf,
} from './health.tsx';

export interface Row {
  readonly server: Server;
  readonly series: Series | undefined;
  readonly health: Health;
}

const COLUMNS: Column<Row>[] = [
  { title: 'Server', cell: (row) => <Name {...row} /> },
  { title: 'Health', class: 'whole', cell: ({ health }) => <HealthStatus health={health} /> },
  { title: 'Protocol', class: 'whole', cell: ({ server }) => protocolOf(server) },
  { title: 'Tools', class: 'figure', cell: ({ server }) => server.toolCount ?? NONE },
  { title: 'Calls', class: 'spark', cell: ({ series }) => series && <Sparkline series={series} /> },
  {
    title: 'Failed',
    class: 'figure',
    cell: ({ series }) => percent(series && failuresIn(series) / series.total.calls),
  },
  { title: 'p95', class: 'figure', cell: ({ series }) => duration(series?.total.p95Ms) },
];

/** Those in trouble come first. */
export function rowsOf(servers: Server[], traffic: Traffic | undefined): Row[] {
  const rows = servers.map((server) => {
    const series = seriesOf(traffic, server.name);
    return { server, series, health: healthOf(server, series) };
  });
  return rows.sort((a, b) => Number(!a.health.problem) - Number(!b.health.problem));
}

export function ServerTable({ rows, size }: { rows: Row[]; size?: number }) {
  return <Table columns={COLUMNS} rows={rows} keyOf={({ server }) => server.name} size={size} />;
}

function Name({ server, health }: Row) {
  const { name, entry, pending, withheld } = server;
  return (
    <>
      <div class="title">
        <a href={href(['servers', name])}>
          <bdi>{titleOf(server)}</bdi>
        </a>
        {titleOf(server) !== name && <small>{name}</small>}
        {pending ? <Badge tone="warn">{pending} to approve</Badge> : entry.pin && <Badge tone="plain">Pinned</Badge>}
        {withheld.length > 0 && <Badge tone="plain">{withheld.length} withheld</Badge>}
      </div>
      {health.problem ? <small class="problem">{health.problem}</small> : <small>{addressOf(server)}</small>}
    </>
  );
}

export function NoServers() {
  return (
    <Empty title="Add your first server">
      Give Portico the URL of an MCP server or an OpenAPI document, and it is served within a second. A server that runs
      as a program goes under <code>mcpServers</code> in the config file.
    </Empty>
  );
}
