import { useState } from 'preact/hooks';
import { api } from '../../shared/api.ts';
import { FormDialog } from '../../shared/components/dialog.tsx';
import { Input, Select } from '../../shared/components/fields.tsx';
import { Button, Submit, type Values } from '../../shared/components/form.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page } from '../../shared/components/page.tsx';
import { type Column, Table } from '../../shared/components/table.tsx';
import { toast } from '../../shared/components/toast.tsx';
import { count, date, NONE } from '../../shared/format.ts';
import type { Reply } from '../../shared/routes.ts';
import { POLL_MS, useApi } from '../../shared/use-api.ts';
import { useMe } from '../me.ts';

type Revocation = Reply<'GET /revocations'>['revocations'][number];

const KINDS = { email: 'E-mail address', subject: 'Subject', client: 'OAuth client', tokenId: 'Token or sign-in id' };
const HOURS = [
  ['', 'Until it is lifted'],
  ['1', 'For an hour'],
  ['24', 'For a day'],
  ['168', 'For a week'],
] as const;

const kindOf = (revocation: Revocation) =>
  (Object.keys(KINDS) as (keyof typeof KINDS)[]).find((kind) => revocation[kind] !== undefined) ?? 'subject';
const whoOf = (revocation: Revocation) => revocation[kindOf(revocation)];
const termOf = ({ expiresAt }: Revocation) => (expiresAt ? `until ${date(expiresAt)}` : 'until it is lifted');

export function RevocationsPage() {
  const list = useApi('GET /revocations', {}, { pollMs: POLL_MS });
  const mayChange = useMe().may('POST /revocations');
  const [dialog, setDialog] = useState<'revoke' | { lift: string }>();
  const lifting = typeof dialog === 'object' && list.data?.revocations.find(({ id }) => id === dialog.lift);
  const handlers = { onClose: () => setDialog(undefined), onChanged: list.reload };
  const columns: (Column<Revocation> | false)[] = [
    {
      title: 'Who',
      cell: (each) => (
        <>
          <strong>{whoOf(each)}</strong>
          <small>
            {KINDS[kindOf(each)]} {each.issuer && `at ${each.issuer}`}
          </small>
        </>
      ),
    },
    { title: 'Reason', cell: ({ reason }) => reason ?? NONE },
    { title: 'Since', class: 'whole', cell: ({ createdAt }) => date(createdAt) },
    { title: 'Expires', class: 'whole', cell: ({ expiresAt }) => (expiresAt ? date(expiresAt) : 'Never') },
    mayChange && {
      title: 'Action',
      class: 'action',
      cell: ({ id }) => <Button onClick={() => setDialog({ lift: id })}>Lift</Button>,
    },
  ];
  return (
    <Page
      title="Revocations"
      lead="People, clients and tokens that are shut out."
      actions={
        mayChange && (
          <Button kind="primary" onClick={() => setDialog('revoke')}>
            Revoke access
          </Button>
        )
      }
    >
      <Loaded of={list}>
        {({ revocations }) =>
          revocations.length > 0 ? (
            <Table columns={columns} rows={revocations.toReversed()} keyOf={({ id }) => id} />
          ) : (
            <Empty title="No one is revoked">A revocation reaches every replica within a second.</Empty>
          )
        }
      </Loaded>
      {dialog === 'revoke' && <Revoke {...handlers} />}
      {lifting && <Lift revocation={lifting} {...handlers} />}
    </Page>
  );
}

interface Handlers {
  onClose: () => void;
  onChanged: () => Promise<void>;
}

function Revoke({ onClose, onChanged }: Handlers) {
  async function revoke({ kind = '', who, hours, reason }: Values) {
    if (!who) throw new Error('Say who is to be revoked.');
    const expiresAt = hours ? new Date(Date.now() + Number(hours) * 3_600_000).toISOString() : undefined;
    const made = await api('POST /revocations', { body: { [kind]: who, reason: reason || undefined, expiresAt } });
    toast(made.existed ? `${who} was already revoked. It now holds ${termOf(made)}.` : `Revoked ${who}.`);
    await onChanged();
  }
  return (
    <FormDialog
      title="Revoke access"
      onClose={onClose}
      onSubmit={revoke}
      actions={<Submit kind="danger">Revoke</Submit>}
    >
      <p>Their tokens stop working, their streams end, and the accounts that they connected are forgotten.</p>
      <Select label="Known by" name="kind" options={Object.entries(KINDS)} />
      <Input label="Who" name="who" required placeholder="user-a@example.com" hint="As the history names them." />
      <Select label="How long" name="hours" options={HOURS} />
      <Input label="Reason" name="reason" hint="For other admins and the audit log." />
    </FormDialog>
  );
}

function Lift({ revocation, onClose, onChanged }: Handlers & { revocation: Revocation }) {
  const { id, overlaps } = revocation;
  const who = whoOf(revocation);
  const others = count(overlaps.length, 'other revocation');
  async function lift() {
    await api('DELETE /revocations/:id', { params: { id } });
    toast(overlaps.length > 0 ? `Lifted. ${who} is still shut out by ${others}.` : `Lifted the revocation of ${who}.`);
    await onChanged();
  }
  return (
    <FormDialog
      title="Lift this revocation?"
      onClose={onClose}
      onSubmit={lift}
      actions={<Submit>Lift revocation</Submit>}
    >
      <p>
        <strong>{who}</strong>{' '}
        {overlaps.length > 0
          ? `stays shut out by ${others}.`
          : 'can sign in again, and tokens that have not expired work again, unless they are also revoked under another name.'}
      </p>
    </FormDialog>
  );
}
