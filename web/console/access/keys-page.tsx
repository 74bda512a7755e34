import { useState } from 'preact/hooks';
import { api } from '../../shared/api.ts';
import { Copyable } from '../../shared/components/copyable.tsx';
import { Dialog, FormDialog } from '../../shared/components/dialog.tsx';
import { Input, Select } from '../../shared/components/fields.tsx';
import { Button, listIn, Submit, type Values } from '../../shared/components/form.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page } from '../../shared/components/page.tsx';
import { type Column, Table } from '../../shared/components/table.tsx';
import { toast } from '../../shared/components/toast.tsx';
import { date, NONE } from '../../shared/format.ts';
import { href } from '../../shared/location.ts';
import type { Reply } from '../../shared/routes.ts';
import { POLL_MS, useApi } from '../../shared/use-api.ts';
import { endpointOptions } from '../endpoints.ts';
import { useMe } from '../me.ts';

type Key = Reply<'GET /keys'>['keys'][number];

const ANY = '*';
const LIFETIMES = [
  ['7d', 'A week'],
  ['30d', '30 days'],
  ['90d', '90 days'],
  ['365d', 'A year'],
] as const;

const opensOf = ({ endpoint }: Key) => (endpoint === undefined ? 'Any endpoint' : `/mcp${endpoint && `/${endpoint}`}`);

export function KeysPage() {
  const list = useApi('GET /keys', {}, { pollMs: POLL_MS });
  const mayChange = useMe().may('POST /keys');
  const [isMaking, setMaking] = useState(false);
  const [secret, setSecret] = useState<string>();
  const [ending, setEnding] = useState<Key>();
  const columns: (Column<Key> | false)[] = [
    {
      title: 'Key',
      cell: ({ name, createdBy }) => (
        <>
          <div class="title">
            <a href={href(['history'], { user: `key:${name}` })}>{name}</a>
          </div>
          <small>Made {createdBy ? `by ${createdBy}` : 'with the admin token'}</small>
        </>
      ),
    },
    { title: 'Opens', cell: opensOf },
    { title: 'Groups and scopes', cell: ({ groups, scopes }) => [...groups, ...scopes].join(', ') || NONE },
    { title: 'Last used', class: 'whole', cell: ({ lastUsedAt }) => (lastUsedAt ? date(lastUsedAt) : 'Never') },
    { title: 'Expires', class: 'whole', cell: ({ expiresAt }) => date(expiresAt) },
    mayChange && {
      title: 'Action',
      class: 'action',
      cell: (key) => <Button onClick={() => setEnding(key)}>Revoke</Button>,
    },
  ];

  async function make({ name = '', groups, scopes = '', endpoint, ttl }: Values) {
    if (!name) throw new Error('Give the key a name that says what it is for.');
    const access = { groups: listIn(groups), scopes: scopes.match(/[^\s,]+/g) ?? [] };
    const body = { name, ttl, ...access, endpoint: endpoint === ANY ? undefined : endpoint };
    const { key } = await api('POST /keys', { body });
    setMaking(false);
    setSecret(key);
    list.reload();
  }

  async function revoke({ id, name }: Key) {
    await api('DELETE /keys/:id', { params: { id } });
    toast(`Revoked ${name}.`);
    await list.reload();
  }

  return (
    <Page
      title="Keys"
      lead="Bearer keys for jobs, and for hosts without OAuth."
      actions={
        mayChange && (
          <Button kind="primary" onClick={() => setMaking(true)}>
            Make a key
          </Button>
        )
      }
    >
      <Loaded of={list}>
        {({ keys }) =>
          keys.length > 0 ? (
            <Table columns={columns} rows={keys.toReversed()} keyOf={({ id }) => id} />
          ) : (
            <Empty title="There are no keys">People need none: they sign in.</Empty>
          )
        }
      </Loaded>
      {isMaking && (
        <FormDialog
          title="Make a key"
          onClose={() => setMaking(false)}
          onSubmit={make}
          actions={<Submit>Make key</Submit>}
        >
          <KeyFields />
        </FormDialog>
      )}
      {secret && (
        <Dialog title="Your new key" onClose={() => setSecret(undefined)}>
          <div class="notices">
            <p>Copy it now. It is not shown again.</p>
            <Copyable text={secret} what="the key" />
            <div class="actions">
              <Button onClick={() => setSecret(undefined)}>Done</Button>
            </div>
          </div>
        </Dialog>
      )}
      {ending && (
        <FormDialog
          title={`Revoke ${ending.name}?`}
          onClose={() => setEnding(undefined)}
          onSubmit={() => revoke(ending)}
          actions={<Submit kind="danger">Revoke key</Submit>}
        >
          <p>It stops working within a second, and its open calls end. This cannot be undone.</p>
        </FormDialog>
      )}
    </Page>
  );
}

function KeyFields() {
  const endpoints = useApi('GET /gateway').data?.endpoints ?? [];
  const options = endpoints.length > 0 ? endpointOptions(endpoints) : [];
  return (
    <>
      <Input label="Name" name="name" required placeholder="nightly-report" hint="The history calls it key:<name>." />
      <Select label="Opens" name="endpoint" options={[[ANY, 'Any endpoint'], ...options]} />
      <Input label="Groups" name="groups" hint="What rules see in claims.groups, with commas between." />
      <Input label="Scopes" name="scopes" />
      <Select label="Lasts" name="ttl" options={LIFETIMES} initial="90d" />
    </>
  );
}
