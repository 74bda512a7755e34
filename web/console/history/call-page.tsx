import { Copyable } from '../../shared/components/copyable.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Facts, Page, Section } from '../../shared/components/page.tsx';
import { Notice } from '../../shared/components/status.tsx';
import { Table } from '../../shared/components/table.tsx';
import { date, duration, json } from '../../shared/format.ts';
import { href } from '../../shared/location.ts';
import { useApi } from '../../shared/use-api.ts';
import { useMe } from '../me.ts';
import { type Call, EVENT_COLUMNS, FilterLink, Outcome } from './records.tsx';

export function CallPage({ requestId }: { requestId: string }) {
  const records = useApi('GET /calls', { query: { requestId } });
  const events = useApi('GET /events', { query: { requestId } }).data?.events ?? [];
  return (
    <Page title="One call" lead={<code>{requestId}</code>} back={{ href: '#/history', label: 'History' }}>
      <Loaded of={records}>
        {({ calls }) =>
          calls.length === 0 ? (
            <Empty title="There is no record of this call">It may be older than the history goes back.</Empty>
          ) : (
            calls.map((call) => <Details key={call.time} call={call} />)
          )
        }
      </Loaded>
      {events.length > 0 && (
        <Section title="What happened along with it">
          <Table columns={EVENT_COLUMNS} rows={events} keyOf={json} />
        </Section>
      )}
    </Page>
  );
}

function Details({ call }: { call: Call }) {
  const { may } = useMe();
  const { server, name, groups, client, method, cause, errorText } = call;
  const user = call.email ?? call.subject;
  const endpoint = call.endpoint.replace(/^\/mcp\/?/, '');
  const access = href(['access'], { user, groups: groups?.join(', '), client, endpoint, server, name });
  return (
    <>
      {cause && <Notice tone="bad">{cause}</Notice>}
      {errorText && <Notice tone="bad">The server said: {errorText}</Notice>}
      <Facts
        facts={{
          Outcome: <Outcome call={call} />,
          Time: date(call.time, 'medium'),
          Took: duration(call.durationMs),
          Caller: user && <FilterLink by="user" value={user} />,
          Teams: groups && (
            <div class="links">
              {groups.map((group) => (
                <FilterLink key={group} by="group" value={group} />
              ))}
            </div>
          ),
          Host: client ? <FilterLink by="client" value={client} label={call.host} /> : call.host,
          Server: server && <a href={href(['servers', server])}>{server}</a>,
          Method: method,
          Name: name && <FilterLink by="name" value={name} />,
          Decision: call.decision && [call.decision, call.rule].filter(Boolean).join(', by '),
          'Dry runs that matched': call.dryRun?.join(', '),
        }}
      />
      {may('POST /explain') && user && server && method === 'tools/call' && (
        <p>
          <a href={access}>Explain how this call would be decided now</a>
        </p>
      )}
      {call.arguments && (
        <Section title="Arguments">
          <pre class="card padded">{call.arguments}</pre>
        </Section>
      )}
      <Section title="Audit record">
        <div class="card padded">
          <Copyable text={json(call)} what="the audit record" />
        </div>
      </Section>
    </>
  );
}
