import { useEffect } from 'preact/hooks';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page, Section } from '../../shared/components/page.tsx';
import { Status, type Tone } from '../../shared/components/status.tsx';
import { type Column, Table } from '../../shared/components/table.tsx';
import { date } from '../../shared/format.ts';
import type { Reply } from '../../shared/routes.ts';
import type { Resource } from '../../shared/use-api.ts';

type Approvals = Reply<'GET /me/approvals'>;
type Request = Approvals['requests'][number];

const STATUSES: Record<Request['status'], [Tone, string]> = {
  waiting: ['warn', 'Waiting'],
  approved: ['good', 'Approved: repeat the call'],
  used: ['good', 'Approved and run'],
  declined: ['bad', 'Declined'],
  withdrawn: ['plain', 'Withdrawn'],
  expired: ['plain', 'Expired'],
};

const CALL: Column<Request> = {
  title: 'Call',
  cell: ({ name, server, host }) => (
    <div>
      <strong>{name}</strong>
      <small>{host ? `${server}, from ${host}` : server}</small>
    </div>
  ),
};

const linkColumn = (label: string, kind: string): Column<Request> => ({
  title: 'Action',
  class: 'action',
  cell: ({ url, name }) => (
    <a class={`button ${kind}`} href={url} aria-label={`${label} ${name}`}>
      {label}
    </a>
  ),
});

const WAITING: Column<Request>[] = [
  CALL,
  { title: 'Asked by', cell: ({ requester }) => requester },
  { title: 'Expires', class: 'whole', cell: ({ expiresAt }) => date(expiresAt) },
  linkColumn('Review', 'primary'),
];

const OWN: Column<Request>[] = [
  CALL,
  { title: 'Status', cell: statusOf },
  { title: 'Asked', class: 'whole', cell: ({ createdAt }) => date(createdAt) },
  linkColumn('Open', 'plain'),
];

/** `approvals` is loaded by the frame, whose navigation shows how many wait. */
export function ApprovalsPage({ approvals }: { approvals: Resource<Approvals> }) {
  useEffect(() => void approvals.reload(), []);
  const table = (rows: Request[], columns: Column<Request>[], none: string) =>
    rows.length > 0 ? <Table rows={rows} keyOf={({ url }) => url} columns={columns} /> : <Empty title={none} />;
  return (
    <Page title="Approvals" lead="Some calls run only once a person has approved them.">
      <Loaded of={approvals}>
        {({ waiting, requests }) => (
          <>
            <Section title="Waiting for you">{table(waiting, WAITING, 'Nothing waits for your approval.')}</Section>
            <Section title="Your requests">{table(requests, OWN, 'You have no recent requests.')}</Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function statusOf({ status, answer }: Request) {
  const [tone, label] = STATUSES[status];
  return (
    <div>
      <Status tone={tone}>{label}</Status>
      {answer && <small>{answer.reason ? `${answer.by}: ${answer.reason}` : `By ${answer.by}`}</small>}
    </div>
  );
}
