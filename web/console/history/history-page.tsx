import type { ComponentChildren } from 'preact';
import { Input, Select } from '../../shared/components/fields.tsx';
import { Button, Submit } from '../../shared/components/form.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page } from '../../shared/components/page.tsx';
import { Table } from '../../shared/components/table.tsx';
import { Tabs } from '../../shared/components/tabs.tsx';
import { href, hrefWith, usePlace } from '../../shared/location.ts';
import { useApi } from '../../shared/use-api.ts';
import { UrlForm } from '../url-form.tsx';
import { CallPage } from './call-page.tsx';
import { CsvButton } from './csv-button.tsx';
import { CALL_COLUMNS, EVENT_COLUMNS, OUTCOMES } from './records.tsx';

const PAGE_SIZE = 50;
const TABS = [
  ['', 'Calls'],
  ['events', 'Changes and sign-ins'],
] as const;
const FILTERS = {
  calls: { user: 'Caller', group: 'Team', client: 'Host', server: 'Server', name: 'Tool', requestId: 'Request id' },
  events: { user: 'Person', server: 'Server', event: 'Event', requestId: 'Request id' },
};
const OUTCOME_OPTIONS = [
  ['', 'Any'],
  ['error', 'Any failure'],
  ...Object.entries(OUTCOMES).map(([outcome, [, label]]) => [outcome, label] as const),
] as const;

export function HistoryPage() {
  const [, requestId] = usePlace().path;
  return requestId ? <CallPage requestId={requestId} /> : <Records />;
}

function Records() {
  const { params } = usePlace();
  const kind = params.tab === 'events' ? 'events' : 'calls';
  const names = [...Object.keys(FILTERS[kind]), 'from', 'to', ...(kind === 'calls' ? ['outcome'] : [])];
  const filters = Object.fromEntries(names.map((name) => [name, params[name]]));
  const records = useApi(`GET /${kind}`, { query: { ...filters, cursor: params.cursor, limit: PAGE_SIZE } });
  const actions = (
    <>
      <Button onClick={records.reload}>Refresh</Button>
      <CsvButton of={kind} query={filters} />
    </>
  );
  const filterActions = (
    <>
      <a href={href(['history'], { tab: params.tab })}>Clear</a>
      <Submit>Filter</Submit>
    </>
  );
  return (
    <Page title="History" lead="Every call and change, newest first." actions={actions}>
      <Tabs label="History" options={TABS} value={params.tab ?? ''} hrefOf={(tab) => href(['history'], { tab })} />
      <UrlForm also={() => ({ cursor: undefined })} actions={filterActions}>
        {Object.entries(FILTERS[kind]).map(([name, label]) => (
          <Input key={name} label={label} name={name} defaultValue={params[name] ?? ''} />
        ))}
        {kind === 'calls' && (
          <Select label="Outcome" name="outcome" options={OUTCOME_OPTIONS} initial={params.outcome} />
        )}
        <Day label="From (UTC)" name="from" value={params.from} />
        <Day label="To (UTC)" name="to" value={params.to} />
      </UrlForm>
      <Loaded of={records}>
        {(page) => {
          const rows = 'calls' in page ? page.calls : page.events;
          if (rows.length === 0)
            return <Empty title="Nothing matches">A record shows here a second or two after it is made.</Empty>;
          const keyOf = (row: unknown) => String((rows as unknown[]).indexOf(row));
          return (
            <Paging next={page.next} isFirst={!params.cursor}>
              {'calls' in page ? (
                <Table columns={CALL_COLUMNS} rows={page.calls} keyOf={keyOf} />
              ) : (
                <Table columns={EVENT_COLUMNS} rows={page.events} keyOf={keyOf} />
              )}
            </Paging>
          );
        }}
      </Loaded>
    </Page>
  );
}

/** A link may name an exact time, which a date picker would drop. */
function Day({ label, name, value = '' }: { label: string; name: string; value?: string }) {
  const type = value.includes('T') ? 'text' : 'date';
  return <Input key={type} label={label} name={name} type={type as 'text'} defaultValue={value} />;
}

function Paging({ next, isFirst, children }: { next: string | null; isFirst: boolean; children: ComponentChildren }) {
  return (
    <section aria-label="Records">
      {children}
      <div class="more">
        {!isFirst && (
          <a class="button plain" href={hrefWith({ cursor: undefined })}>
            Newest
          </a>
        )}
        {next && (
          <a class="button plain" href={hrefWith({ cursor: next })}>
            Older
          </a>
        )}
      </div>
    </section>
  );
}
