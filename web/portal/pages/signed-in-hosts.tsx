import { useState } from 'preact/hooks';
import { api } from '../../shared/api.ts';
import { FormDialog } from '../../shared/components/dialog.tsx';
import { Button, Submit } from '../../shared/components/form.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Section } from '../../shared/components/page.tsx';
import { Table } from '../../shared/components/table.tsx';
import { toast } from '../../shared/components/toast.tsx';
import { date } from '../../shared/format.ts';
import { href } from '../../shared/location.ts';
import type { Reply } from '../../shared/routes.ts';
import { useApi } from '../../shared/use-api.ts';

type Host = Reply<'GET /me/hosts'>['hosts'][number];

export function SignedInHosts() {
  const listed = useApi('GET /me/hosts');
  const [leaving, setLeaving] = useState<Host>();

  async function signOut({ id, name }: Host) {
    await api('DELETE /me/hosts/:id', { params: { id } }).finally(listed.reload);
    toast(`Signed out ${name}.`);
  }

  const button = (host: Host) => (
    <Button aria-label={`Sign out ${host.name}`} onClick={() => setLeaving(host)}>
      Sign out
    </Button>
  );

  return (
    <Section title="Signed-in hosts">
      <Loaded of={listed}>
        {({ hosts }) =>
          hosts.length === 0 ? (
            <Empty title="No host is signed in as you.">
              <a href={href(['connect'])}>Add the gateway to a host</a>
            </Empty>
          ) : (
            <Table
              rows={hosts}
              keyOf={({ id }) => id}
              columns={[
                { title: 'Host', cell: ({ name }) => <strong>{name}</strong> },
                { title: 'May use', cell: ({ resource }) => <code>{resource}</code> },
                { title: 'Last used', class: 'whole', cell: ({ lastUsedAt }) => date(lastUsedAt) },
                { title: 'Action', class: 'action', cell: button },
              ]}
            />
          )
        }
      </Loaded>
      {leaving && (
        <FormDialog
          title={`Sign out ${leaving.name}?`}
          onClose={() => setLeaving(undefined)}
          onSubmit={() => signOut(leaving)}
          actions={<Submit kind="danger">Sign out</Submit>}
        >
          <p>It can no longer act as you. To use it again, sign in from the host.</p>
        </FormDialog>
      )}
    </Section>
  );
}
