import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page } from '../../shared/components/page.tsx';
import { Status } from '../../shared/components/status.tsx';
import { type Column, Table } from '../../shared/components/table.tsx';
import { Choices } from '../../shared/components/tabs.tsx';
import { date, duration } from '../../shared/format.ts';
import { go, href, hrefWith, usePlace } from '../../shared/location.ts';
import { POLL_MS, useApi } from '../../shared/use-api.ts';
import { endingOf, type OwnCall } from '../call-ending.ts';

const PAGE_SIZE = 50;

const SHOWN = [
  ['', 'Tool calls'],
  ['failed', 'Failed'],
  ['all', 'Everything'],
] as const;

const COLUMNS: Column<OwnCall>[] = [
  { title: 'Time', class: 'whole', cell: ({ time }) => date(time, 'medium') },
  {
    title: 'Call',
    cell: ({ name, method, server, endpoint }) => (
      <div>
        <strong>{name ?? method ?? 'A request'}</strong>
        <small>{server ?? endpoint}</small>
      </div>
    ),
  },
  { title: 'Host', cell: ({ host }) => host },
  { title: 'Outcome', cell: outcomeOf },
  { title: 'Took', class: 'figure', cell: ({ durationMs }) => duration(durationMs) },
];

export function CallsPage() {
  const { show = '', cursor } = usePlace().params;
  const filter = show === 'failed' ? { outcome: 'error' } : show === 'all' ? {} : { method: 'tools/call' };
  const query = { ...filter, cursor, limit: PAGE_SIZE };
  const listed = useApi('GET /me/calls', { query }, { pollMs: cursor ? undefined : POLL_MS });
  const choose = (show: string) => go(href(['calls'], { show }), { replace: true });
  return (
    <Page
      title="Your calls"
      lead="What your hosts have done as you, newest first."
      actions={<Choices label="Show" options={SHOWN} value={show} onChoose={choose} />}
    >
      {listed.error?.status === 404 ? (
        <Empty title="This gateway keeps no history of calls." />
      ) : (
        <Loaded of={listed}>
          {({ calls, next }) => (
            <>
              {calls.length > 0 ? (
                <Table rows={calls} keyOf={({ requestId }) => requestId} columns={COLUMNS} />
              ) : (
                <Empty title={show === 'failed' ? 'None of your calls failed.' : 'There are no calls yet.'} />
              )}
              {(cursor || next) && (
                <div class="pager">
                  {cursor && <a href={hrefWith({ cursor: undefined })}>Newest</a>}
                  {next && <a href={hrefWith({ cursor: next })}>Older</a>}
                </div>
              )}
            </>
          )}
        </Loaded>
      )}
    </Page>
  );
}

function outcomeOf(call: OwnCall) {
  const [tone, label, why] = endingOf(call);
  return (
    <div>
      <Status tone={tone}>{label}</Status>
      {why && <small>{why}</small>}
      {why && <small>Request id: {call.requestId}</small>}
    </div>
  );
}
