import { useState } from 'preact/hooks';
import { Input, Select, TextArea } from '../../shared/components/fields.tsx';
import { Form, objectIn, Submit } from '../../shared/components/form.tsx';
import { Section } from '../../shared/components/page.tsx';
import { Choices } from '../../shared/components/tabs.tsx';
import { json } from '../../shared/format.ts';
import { useParam } from '../../shared/location.ts';
import type { Reply } from '../../shared/routes.ts';
import { argumentsOf, fieldsOf, type SchemaField } from './schema-fields.ts';

const MODES = [
  ['form', 'Form'],
  ['json', 'JSON'],
] as const;

interface Draft {
  values: [name: string, text: string][];
  /** Absent until the person types in the JSON box, which shows the form's values until then. */
  json?: string;
}

/** Arguments may be private, so a draft stays out of the URL and the browser's history. It lasts as long as the tab. */
function useDraft(key: string): [Draft, (draft: Draft) => void] {
  const [draft, setDraft] = useState<Draft>(() => JSON.parse(sessionStorage.getItem(key) ?? '{"values":[]}'));
  const save = (next: Draft) => {
    setDraft(next);
    sessionStorage.setItem(key, JSON.stringify(next));
  };
  return [draft, save];
}

/** `onRun` gets the text of a JSON object. */
export function ArgumentsForm({ tool, onRun }: { tool: Reply<'GET /me/tool'>; onRun: (text: string) => unknown }) {
  const [mode, setMode] = useParam('mode', 'form');
  const [draft, setDraft] = useDraft(`portico.draft ${tool.server} ${tool.name}`);
  const fields = fieldsOf(tool.inputSchema);
  const values = new Map(draft.values);
  const isForm = fields && mode === 'form';

  function jsonText(): string {
    try {
      return draft.json ?? argumentsOf(fields ?? [], values);
    } catch {
      return '{\n}';
    }
  }

  function run() {
    const missing = isForm && fields.find(({ name, required }) => required && !values.get(name));
    if (missing) throw new Error(`“${missing.name}” is required.`);
    const text = isForm ? argumentsOf(fields, values) : jsonText().trim() || '{}';
    objectIn(text, 'The arguments');
    return onRun(text);
  }

  const control = (field: SchemaField) => (
    <Control
      key={field.name}
      field={field}
      value={values.get(field.name) ?? ''}
      onChange={(text) => setDraft({ values: [...values.set(field.name, text)] })}
    />
  );
  const actions = (
    <>
      <small>{tool.readOnly ? 'It runs as you.' : 'It runs as you, and may change real data.'}</small>
      <Submit>Run</Submit>
    </>
  );
  return (
    <Section
      title="Try it"
      actions={fields && <Choices label="Enter as" options={MODES} value={mode} onChoose={setMode} />}
    >
      <div class="card padded">
        <Form onSubmit={run} actions={actions}>
          {isForm ? (
            fields.map(control)
          ) : (
            <TextArea
              label="Arguments, as JSON"
              value={jsonText()}
              onInput={(event) => setDraft({ ...draft, json: event.currentTarget.value })}
            />
          )}
          {isForm && fields.length === 0 && <p class="muted">It takes no arguments.</p>}
        </Form>
      </div>
      <details>
        <summary>Its schema</summary>
        <pre>{json(tool.inputSchema)}</pre>
      </details>
    </Section>
  );
}

function Control({ field, value, onChange }: { field: SchemaField; value: string; onChange: (text: string) => void }) {
  const { name, kind, required, hint, options } = field;
  const common = { label: required ? `${name} (required)` : name, hint, value };
  if (kind === 'choice') return <Select {...common} options={[['', 'Not set'], ...options]} onChoose={onChange} />;
  if (kind === 'number') return <Input {...common} onInput={(event) => onChange(event.currentTarget.value)} />;
  return <TextArea {...common} onInput={(event) => onChange(event.currentTarget.value)} />;
}
