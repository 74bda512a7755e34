import { Input } from '../../shared/components/fields.tsx';
import { Submit } from '../../shared/components/form.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page, Section } from '../../shared/components/page.tsx';
import { type Column, Table } from '../../shared/components/table.tsx';
import { Choices, Tabs } from '../../shared/components/tabs.tsx';
import { duration, percent, whole } from '../../shared/format.ts';
import { href, hrefWith, type Place, useParam, usePlace } from '../../shared/location.ts';
import type { Reply } from '../../shared/routes.ts';
import { useApi } from '../../shared/use-api.ts';
import { Chart } from '../charts/chart.tsx';
import { UrlForm } from '../url-form.tsx';
import { CsvButton } from './csv-button.tsx';

type Row = Reply<'GET /usage'>['rows'][number];

const DAY_MS = 86_400_000;
const MAX_ROWS = 1000;
const PERIODS = [
  ['7', '7 days'],
  ['30', '30 days'],
  ['90', '90 days'],
] as const;
const DIMENSIONS = [
  ['group', 'Team'],
  ['server', 'Server'],
  ['server,name', 'Tool'],
  ['user', 'Caller'],
  ['client', 'Host'],
] as const;

export function UsagePage() {
  const { group, server, user, by: chosen } = usePlace().params;
  const [period, setPeriod] = useParam('days', '7');
  const [by, title] = DIMENSIONS.find(([each]) => each === chosen) ?? DIMENSIONS[0];
  const length = Number(PERIODS.find(([each]) => each === period)?.[0] ?? 7);
  const dayAt = (index: number) => new Date(Date.now() - (length - 1 - index) * DAY_MS).toISOString().slice(0, 10);
  const days = Array.from({ length }, (_, index) => dayAt(index));
  const filters = { group, server, user, from: days[0], method: 'tools/call' };
  const daily = useApi('GET /usage', { query: { ...filters, by: 'day' } });
  const usage = useApi('GET /usage', { query: { ...filters, by, limit: MAX_ROWS } });

  return (
    <Page
      title="Usage"
      lead="Tool calls, by day in UTC."
      actions={<Choices label="Period" options={PERIODS} value={period} onChoose={setPeriod} />}
    >
      <UrlForm actions={<Submit>Filter</Submit>}>
        <Input label="Team" name="group" defaultValue={group ?? ''} />
        <Input label="Server" name="server" defaultValue={server ?? ''} />
        <Input label="Caller" name="user" defaultValue={user ?? ''} />
      </UrlForm>
      <Loaded of={daily}>
        {({ rows }) =>
          rows.length === 0 ? (
            <Empty title="No tool calls in this period" />
          ) : (
            <>
              <Daily days={days} rows={rows} />
              <Section title="Breakdown" actions={<CsvButton of="usage" query={{ ...filters, by, limit: 100_000 }} />}>
                <Tabs label="Usage by" options={DIMENSIONS} value={by} hrefOf={(each) => hrefWith({ by: each })} />
                <Loaded of={usage}>
                  {({ rows, truncated }) => (
                    <>
                      <Table
                        columns={columnsFor(title, by, rows, filters)}
                        rows={rows}
                        keyOf={(row) => `${row.key} ${row.name}`}
                        size={25}
                      />
                      {truncated && <small>These are the busiest {whole(MAX_ROWS)}. The CSV has the rest.</small>}
                      {by === 'group' && <small>A call counts for each team that its caller was in.</small>}
                    </>
                  )}
                </Loaded>
              </Section>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Daily({ days, rows }: { days: string[]; rows: Row[] }) {
  const line = (figure: 'calls' | 'errors') => ({
    values: days.map((day) => rows.find((row) => row.day === day)?.[figure] ?? 0),
    total: rows.reduce((sum, row) => sum + row[figure], 0),
  });
  const lines = [
    { name: 'calls', tone: 'accent', ...line('calls') },
    { name: 'failed', tone: 'bad', ...line('errors') },
  ] as const;
  return (
    <Section title="By day">
      <Chart title="Calls" bars steps={days} lines={lines} format={(value = 0) => whole(value)} least={10} />
    </Section>
  );
}

function columnsFor(title: string, by: string, rows: Row[], filters: Place['params']): Column<Row>[] {
  const most = Math.max(...rows.map(({ calls }) => calls));
  const name = (row: Row) => {
    if (row.key === null) return <span class="muted">None</span>;
    const own = by === 'server,name' ? { server: row.key, name: row.name ?? '' } : { [by]: row.key };
    return (
      <div class="title">
        <a href={href(['history'], { ...filters, method: undefined, ...own })}>
          <bdi>{row.name ?? row.host ?? row.key}</bdi>
        </a>
        {row.name && <small>{row.server}</small>}
      </div>
    );
  };
  return [
    { title, cell: name },
    {
      title: 'Share',
      class: 'share',
      cell: ({ calls }) => <div class="bar" style={{ width: `${(100 * calls) / most}%` }} />,
    },
    { title: 'Calls', class: 'figure', cell: ({ calls }) => whole(calls) },
    { title: 'Failed', class: 'figure', cell: ({ calls, errors }) => percent(errors / calls) },
    { title: 'Mean time', class: 'figure', cell: ({ meanMs }) => duration(meanMs ?? undefined) },
  ];
}
