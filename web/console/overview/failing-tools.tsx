import { useState } from 'preact/hooks';
import { Section } from '../../shared/components/page.tsx';
import { Notice } from '../../shared/components/status.tsx';
import { type Column, Table } from '../../shared/components/table.tsx';
import { percent, time, whole } from '../../shared/format.ts';
import { href } from '../../shared/location.ts';
import type { Reply } from '../../shared/routes.ts';
import { POLL_MS, useApi } from '../../shared/use-api.ts';

type Row = Reply<'GET /usage'>['rows'][number];

const HOUR_MS = 3_600_000;
const NAMED_CALLERS = 2;

/** The tools whose calls failed lately, and for whom. It shows nothing while none did, or if the history is off. */
export function FailingTools({ server }: { server?: string }) {
  const [from] = useState(new Date(Date.now() - HOUR_MS).toISOString());
  const query = { server, from, method: 'tools/call', sort: 'errors' };
  const options = { pollMs: 2 * POLL_MS };
  const tools = useApi('GET /usage', { query: { ...query, by: 'server,name', limit: 50 } }, options);
  const callers = useApi('GET /usage', { query: { ...query, by: 'server,name,user', limit: 1000 } }, options);
  if (tools.error?.status === 503)
    return <Notice tone="warn">Failing tools are not known. {tools.error.message}</Notice>;
  const rows = tools.data?.rows.filter(({ errors }) => errors > 0) ?? [];
  if (rows.length === 0) return null;

  const failures = (row: Row, user?: string) =>
    href(['history'], { server: row.server ?? '', name: row.name ?? '', user, outcome: 'error', from });
  const who = (tool: Row) => {
    const all = callers.data?.rows.filter(
      (row) => row.errors > 0 && row.server === tool.server && row.name === tool.name,
    );
    return (
      <div class="links">
        {all?.slice(0, NAMED_CALLERS).map(({ user }) => (
          <a key={user} href={failures(tool, user ?? undefined)}>
            {user}
          </a>
        ))}
        {all && all.length > NAMED_CALLERS && <span class="muted">and {all.length - NAMED_CALLERS} more</span>}
      </div>
    );
  };
  const columns: Column<Row>[] = [
    {
      title: 'Tool',
      cell: (row) => (
        <div class="title">
          <a href={failures(row)}>
            <bdi>{row.name ?? '(no name)'}</bdi>
          </a>
          <small>{row.server}</small>
        </div>
      ),
    },
    { title: 'For', cell: who },
    { title: 'Failed', class: 'figure', cell: ({ errors, calls }) => `${whole(errors)} of ${whole(calls)}` },
    { title: 'Share', class: 'figure', cell: ({ errors, calls }) => percent(errors / calls) },
  ];
  return (
    <Section title="Failing tools" actions={<small>Since {time(from, 'short')}</small>}>
      <Table columns={columns} rows={rows} keyOf={(row) => `${row.server} ${row.name}`} size={4} />
    </Section>
  );
}
