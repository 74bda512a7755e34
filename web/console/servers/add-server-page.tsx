import { useState } from 'preact/hooks';
import { api } from '../../shared/api.ts';
import { Input, Select } from '../../shared/components/fields.tsx';
import { Form, Submit, type Values } from '../../shared/components/form.tsx';
import { Page } from '../../shared/components/page.tsx';
import { toast } from '../../shared/components/toast.tsx';
import { go, href, useParam } from '../../shared/location.ts';
import { Findings, TEST_TIMEOUT_MS, type TestResult } from './findings.tsx';
import { changesIn } from './settings.ts';
import { AddressFields, CredentialFields, PolicyFields } from './settings-fields.tsx';
import { includeOf, ToolPicker } from './tool-picker.tsx';

const KINDS = [
  ['server', 'An MCP server'],
  ['openapi', 'A REST API with an OpenAPI document'],
] as const;
const SLUG = /^[a-z][a-z\d]*(-[a-z\d]+)*$/;

export function AddServerPage() {
  const [kind, setKind] = useParam('add');
  const [tested, setTested] = useState<TestResult & { address: string }>();
  const [leftOut, setLeftOut] = useState<ReadonlySet<string>>(new Set());
  const tools = tested?.tools.filter(({ original }) => original) ?? [];

  async function submit(values: Values) {
    const { name = '', action } = values;
    if (!/[\p{L}\p{N}]/u.test(name)) throw new Error('Give the server a name with a letter or a digit in it.');
    const entry = { ...(!SLUG.test(name) && { title: name }), ...changesIn(values) };
    const params = { server: name };
    const address = JSON.stringify([values.url, values.openapi]);
    if (action === 'test') {
      setTested(undefined);
      const result = await api('POST /servers/:server/test', { params, body: { entry }, timeoutMs: TEST_TIMEOUT_MS });
      return setTested({ ...result, address });
    }
    const include = includeOf(tools, leftOut);
    if (leftOut.size > 0 && tested?.address !== address)
      throw new Error('The tools were chosen for another address. Test this one first.');
    const body = { ...entry, ...(include && { include }) };
    const added = await api('PUT /servers/:server', { params, body, headers: { 'if-none-match': '*' } });
    toast(`Added ${name}.`);
    go(href(['servers', added.name]));
  }

  const actions = (
    <>
      <small>A test saves nothing, and lets you choose among its tools.</small>
      <Submit kind="plain" name="action" value="test">
        Test
      </Submit>
      <Submit>Add server</Submit>
    </>
  );
  return (
    <Page
      title="Add a server"
      lead="One that runs as a program goes in the config file."
      back={{ href: '#/servers', label: 'All servers' }}
    >
      <div class="card padded narrow">
        <Form onSubmit={submit} actions={actions}>
          <div class="fields">
            <Input label="Name" name="name" required placeholder="wiki" hint="It is served at /mcp/<name>." />
            <Select label="Kind" options={KINDS} value={kind} onChoose={setKind} />
          </div>
          <AddressFields isOpenApi={kind === 'openapi'} />
          <CredentialFields />
          <PolicyFields />
          <Findings result={tested} />
          {tools.length > 0 && (
            <ToolPicker tools={tools} operations={tested?.operations} leftOut={leftOut} onChange={setLeftOut} />
          )}
        </Form>
      </div>
    </Page>
  );
}
