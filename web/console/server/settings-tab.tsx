import { useState } from 'preact/hooks';
import { api } from '../../shared/api.ts';
import { Input } from '../../shared/components/fields.tsx';
import { Form, Submit, type Values } from '../../shared/components/form.tsx';
import { Notice } from '../../shared/components/status.tsx';
import { toast } from '../../shared/components/toast.tsx';
import { useMe } from '../me.ts';
import { Findings, TEST_TIMEOUT_MS, type TestResult } from '../servers/findings.tsx';
import type { Server } from '../servers/health.tsx';
import { changesIn } from '../servers/settings.ts';
import { AddressFields, CredentialFields, PolicyFields } from '../servers/settings-fields.tsx';

export interface EditProps {
  server: Server;
  onChanged: () => Promise<void>;
}

export function SettingsTab({ server, onChanged }: EditProps) {
  const [saves, setSaves] = useState(0);
  const params = { server: server.name };
  const saved = async (message: string) => {
    await onChanged();
    // A new form starts from what was saved, and holds no secret.
    setSaves(saves + 1);
    toast(message);
  };
  const undo = () => api('DELETE /servers/:server/changes', { params }).then(() => saved('It is as the file says.'));
  return (
    <>
      <div class="card padded narrow">
        <SettingsForm key={saves} server={server} onChanged={() => saved('Saved.')} />
      </div>
      {server.changed.length > 0 && (
        <div class="card padded narrow">
          <Form onSubmit={undo} actions={<Submit kind="plain">Go back to the file</Submit>}>
            <p>These settings were changed here, and differ from the config file: {server.changed.join(', ')}.</p>
          </Form>
        </div>
      )}
    </>
  );
}

function SettingsForm({ server, onChanged }: EditProps) {
  // Fields are compared with the entry that the form started from, so that it never undoes someone else's change.
  const [entry] = useState(server.entry);
  const [tested, setTested] = useState<TestResult>();
  const isWhole = useMe().isAdmin && server.source === 'api';

  async function submit(values: Values) {
    const [params, changes] = [{ server: server.name }, changesIn(values, entry)];
    setTested(undefined);
    if (values.action === 'test')
      return setTested(
        await api('POST /servers/:server/test', { params, body: { changes }, timeoutMs: TEST_TIMEOUT_MS }),
      );
    if (Object.keys(changes).length === 0) throw new Error('Nothing is changed.');
    await api('PATCH /servers/:server', { params, body: changes });
    await onChanged();
  }

  const actions = (
    <>
      <small>Its approvals, and the secrets that you leave alone, are kept.</small>
      <Submit kind="plain" name="action" value="test">
        Test
      </Submit>
      <Submit>Save</Submit>
    </>
  );
  return (
    <Form onSubmit={submit} actions={actions}>
      {isWhole ? (
        <>
          <Input label="Display name" name="title" defaultValue={entry.title} placeholder={server.name} />
          <AddressFields entry={entry} isOpenApi={entry.openapi !== undefined} />
        </>
      ) : (
        <Notice tone="plain">
          You can change its keys and tokens here.{' '}
          {server.source === 'file' ? 'The rest is in the config file.' : 'An admin can change the rest.'}
        </Notice>
      )}
      <CredentialFields entry={entry} secretsOnly={!isWhole} />
      {isWhole && <PolicyFields entry={entry} />}
      <Findings result={tested} />
    </Form>
  );
}
