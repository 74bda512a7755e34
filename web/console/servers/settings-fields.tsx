import { useState } from 'preact/hooks';
import { Checkbox, Input, Select, TextArea } from '../../shared/components/fields.tsx';
import type { Server } from './health.tsx';
import { valuesOf } from './settings.ts';

interface Props {
  /** Absent for a new server. */
  entry?: Server['entry'];
}

const CREDENTIALS = [
  ['', 'Only the headers below'],
  ['oauth', 'Each person connects their own account'],
  ['identity', 'A signed statement of who is calling'],
  ['clientCredentials', 'The gateway’s own OAuth client'],
  ['tokenExchange', 'The caller’s token, exchanged'],
] as const;
const KEPT = 'Unchanged';

export function AddressFields({ entry, isOpenApi }: Props & { isOpenApi: boolean }) {
  const { url, openapi } = valuesOf(entry);
  if (!isOpenApi)
    return (
      <Input key="mcp" label="URL" name="url" required defaultValue={url} placeholder="https://wiki.example.com/mcp" />
    );
  return (
    <div class="fields">
      <Input
        label="OpenAPI document"
        name="openapi"
        required
        defaultValue={openapi}
        placeholder="https://orders.example.com/openapi.json"
      />
      <Input label="Base URL" name="url" defaultValue={url} hint="Default: the document’s first server." />
    </div>
  );
}

/** With `secretsOnly`, it leaves out what decides where credentials go, which only an admin's own servers may change. */
export function CredentialFields({ entry, secretsOnly }: Props & { secretsOnly?: boolean }) {
  const before = valuesOf(entry);
  const [type, setType] = useState(before.type ?? '');
  const hasClient = type !== '' && type !== 'identity';
  return (
    <>
      {!secretsOnly && <Select label="Credentials" name="type" options={CREDENTIALS} value={type} onChoose={setType} />}
      {hasClient && (
        <div class="fields">
          {!secretsOnly && (
            <>
              <Input label="Issuer" name="issuer" defaultValue={before.issuer} hint="Default: the server says which." />
              <Input label="Scopes" name="scopes" defaultValue={before.scopes} hint="With spaces between." />
              <Input label="Client id" name="clientId" defaultValue={before.clientId} />
            </>
          )}
          <Secret label="Client secret" name="clientSecret" placeholder={type === before.type ? KEPT : undefined} />
        </div>
      )}
      {Object.keys(entry?.headers ?? {}).map((name) => (
        <div class="secret" key={name}>
          <Secret label={`Header ${name}`} name={`headers ${name}`} placeholder={KEPT} />
          <Checkbox label="Remove" aria-label={`Remove ${name}`} name={`remove headers ${name}`} />
        </div>
      ))}
      {Object.keys(entry?.env ?? {}).map((name) => (
        <Secret key={name} label={`Variable ${name}`} name={`env ${name}`} placeholder={KEPT} />
      ))}
      {!entry?.command && (
        <TextArea
          label={entry ? 'New headers' : 'Headers'}
          name="headers"
          placeholder="x-api-key: …"
          hint="One on each line. They are stored encrypted and never shown again."
        />
      )}
    </>
  );
}

const Secret = (props: { label: string; name: string; placeholder?: string }) => (
  <Input {...props} type="password" autocomplete="new-password" />
);

export function PolicyFields({ entry }: Props) {
  const { ownerGroups, timeout } = valuesOf(entry);
  return (
    <>
      <input type="hidden" name="switches" value="shown" />
      <Checkbox label="Serve only the definitions that have been approved" name="pin" defaultChecked={entry?.pin} />
      <details>
        <summary>More settings</summary>
        <div class="notices">
          <Checkbox
            label="Check arguments against the tool’s schema"
            name="validateArguments"
            defaultChecked={entry?.validateArguments}
          />
          <div class="fields">
            <Input
              label="Groups that own it"
              name="ownerGroups"
              defaultValue={ownerGroups}
              hint="With commas between."
            />
            <Input
              label="Timeout"
              name="timeout"
              defaultValue={timeout}
              hint="How long it may stay silent, such as 30s."
            />
          </div>
          <TextArea
            label="Other settings"
            name="more"
            placeholder='{"maxInFlight": 64}'
            hint="Any other keys of a server’s entry, as JSON."
          />
        </div>
      </details>
    </>
  );
}
