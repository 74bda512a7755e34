import { Status, type Tone } from '../../shared/components/status.tsx';
import type { Column } from '../../shared/components/table.tsx';
import { date, duration, json, NONE } from '../../shared/format.ts';
import { href, usePlace } from '../../shared/location.ts';
import type { Reply } from '../../shared/routes.ts';

export type Call = Reply<'GET /calls'>['calls'][number];
export type Event = Reply<'GET /events'>['events'][number];

const SHOWN_ELSEWHERE = ['level', 'type', 'schema', 'time', 'event', 'server'];
const MAX_INLINE_LENGTH = 100;

export const OUTCOMES: Record<string, [Tone, string]> = {
  ok: ['good', 'Succeeded'],
  input_required: ['warn', 'Asked for input'],
  tool_error: ['bad', 'Tool error'],
  rpc_error: ['bad', 'Protocol error'],
  http_error: ['bad', 'HTTP error'],
  cancelled: ['plain', 'Cancelled'],
};

export function Outcome({ call: { outcome, decision } }: { call: Call }) {
  const [tone, label] = OUTCOMES[outcome] ?? ['plain', outcome];
  return <Status tone={tone}>{decision === 'deny' || decision === 'blocked' ? 'Refused' : label}</Status>;
}

/** A value that links to the history, narrowed to it. In the list, the other filters stay. */
export function FilterLink({ by, value, label = value }: { by: string; value?: string; label?: string }) {
  const { params } = usePlace();
  if (!value) return NONE;
  return (
    <a href={href(['history'], { ...params, cursor: undefined, [by]: value })}>
      <bdi>{label}</bdi>
    </a>
  );
}

export const CALL_COLUMNS: Column<Call>[] = [
  {
    title: 'Call',
    cell: (call) => (
      <>
        <div class="title">
          <a href={href(['history', call.requestId])}>
            <bdi>{call.name ?? call.method ?? call.endpoint}</bdi>
          </a>
        </div>
        <small>{date(call.time, 'medium')}</small>
      </>
    ),
  },
  { title: 'Server', class: 'whole', cell: ({ server }) => <FilterLink by="server" value={server} /> },
  {
    title: 'Caller',
    cell: ({ email, subject, host }) => (
      <>
        <FilterLink by="user" value={email ?? subject} />
        <small>{host}</small>
      </>
    ),
  },
  { title: 'Outcome', class: 'whole', cell: (call) => <Outcome call={call} /> },
  { title: 'Took', class: 'figure', cell: ({ durationMs }) => duration(durationMs) },
];

export const EVENT_COLUMNS: Column<Event>[] = [
  {
    title: 'Event',
    class: 'whole',
    cell: ({ event, time }) => (
      <>
        <strong>{event}</strong>
        <small>{date(time, 'medium')}</small>
      </>
    ),
  },
  { title: 'Server', class: 'whole', cell: ({ server }) => <FilterLink by="server" value={server} /> },
  { title: 'Details', cell: (event) => <Details event={event} /> },
];

function Details({ event }: { event: Event }) {
  const fields = Object.entries(event).filter(([field]) => !SHOWN_ELSEWHERE.includes(field));
  return (
    <div class="links">
      {fields.map(([field, value]) => {
        const text = typeof value === 'string' ? value : JSON.stringify(value);
        return text.length > MAX_INLINE_LENGTH ? (
          <details key={field}>
            <summary class="muted">{field}</summary>
            <pre>{json(value)}</pre>
          </details>
        ) : (
          <span key={field}>
            <span class="muted">{field}</span> <bdi>{text}</bdi>
          </span>
        );
      })}
    </div>
  );
}
