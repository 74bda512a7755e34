import { useState } from 'preact/hooks';
import { api } from '../../shared/api.ts';
import { FormDialog } from '../../shared/components/dialog.tsx';
import { Button, Submit } from '../../shared/components/form.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page, Section } from '../../shared/components/page.tsx';
import { Status } from '../../shared/components/status.tsx';
import { Table } from '../../shared/components/table.tsx';
import { toast } from '../../shared/components/toast.tsx';
import { date } from '../../shared/format.ts';
import type { Reply } from '../../shared/routes.ts';
import { useApi } from '../../shared/use-api.ts';
import { SignedInHosts } from './signed-in-hosts.tsx';

type Account = Reply<'GET /me/accounts'>['accounts'][number];

export const connectLabel = ({ kind }: Account) => (kind === 'keys' ? 'Enter your keys' : 'Connect your account');

export function AccountsPage() {
  return (
    <Page title="Accounts" lead="The apps that can act as you, and the accounts and keys that they use.">
      <SignedInHosts />
      <ServerAccounts />
    </Page>
  );
}

function ServerAccounts() {
  const listed = useApi('GET /me/accounts');
  const [leaving, setLeaving] = useState<Account>();

  async function disconnect({ server }: Account) {
    await api('DELETE /me/accounts/:server', { params: { server } });
    await listed.reload();
    toast(`Disconnected ${server}.`);
  }

  const actions = (account: Account) => (
    <div class="actions">
      {(!account.connectedAt || account.kind === 'keys') && (
        <a class="button plain" href={account.url}>
          {account.connectedAt ? 'Change' : connectLabel(account)}
        </a>
      )}
      {account.connectedAt && (
        <Button aria-label={`Disconnect ${account.server}`} onClick={() => setLeaving(account)}>
          Disconnect
        </Button>
      )}
    </div>
  );

  return (
    <Section title="Your accounts and keys at servers">
      <Loaded of={listed}>
        {({ accounts }) =>
          accounts.length === 0 ? (
            <Empty title="None of your servers needs an account or a key of your own." />
          ) : (
            <Table
              rows={accounts}
              keyOf={({ server }) => server}
              columns={[
                { title: 'Server', cell: ({ server }) => <strong>{server}</strong> },
                { title: 'Status', cell: statusOf },
                { title: 'Action', class: 'action', cell: actions },
              ]}
            />
          )
        }
      </Loaded>
      {leaving && (
        <FormDialog
          title={`Disconnect ${leaving.server}?`}
          onClose={() => setLeaving(undefined)}
          onSubmit={() => disconnect(leaving)}
          actions={<Submit kind="danger">Disconnect</Submit>}
        >
          <p>Your hosts lose its tools until you connect again.</p>
        </FormDialog>
      )}
    </Section>
  );
}

function statusOf({ connectedAt, scopes }: Account) {
  if (!connectedAt) return <Status tone="plain">Not connected</Status>;
  return (
    <div>
      <Status tone="good">Connected on {date(connectedAt)}</Status>
      {scopes.length > 0 && <small>{scopes.join(' ')}</small>}
    </div>
  );
}
