import { useState } from 'preact/hooks';
import { api } from '../../shared/api.ts';
import { Input, Select, TextArea } from '../../shared/components/fields.tsx';
import { Form, Submit, type Values } from '../../shared/components/form.tsx';
import { Notice } from '../../shared/components/status.tsx';
import { count, json, whole } from '../../shared/format.ts';
import { Findings, TEST_TIMEOUT_MS, type TestResult } from '../servers/findings.tsx';
import type { Server } from '../servers/health.tsx';
import { type Tool, tokensOf } from '../servers/tool-picker.tsx';
import { type Argument, argumentsOf, HINTS, type Override, overrideIn } from './override.ts';

const ANSWERS = [
  ['', 'As the server says'],
  ['true', 'Yes'],
  ['false', 'No'],
] as const;
const MODES = [
  ['', 'The model gives it'],
  ['default', 'It has a default'],
  ['value', 'It is fixed and hidden'],
  ['from', 'It comes from the caller'],
] as const;
const RESULTS = [
  ['', 'Pass on everything'],
  ['keep', 'Keep only some fields'],
  ['drop', 'Drop some fields'],
] as const;

interface Props {
  server: Server;
  name: string;
  tools: Tool[];
  save: (changes: Record<string, unknown>) => Promise<void>;
}

/** One tool's overrides, beside the definition that they give. */
export function OverrideEditor({ server, name, tools, save }: Props) {
  const [before] = useState<Override>(new Map(Object.entries(server.entry.tools ?? {})).get(name) ?? {});
  const [preview, setPreview] = useState<TestResult>({ ok: true, findings: [], tools });
  const tool = tools.find((each) => each.name === name) as Tool;
  const args = argumentsOf(tool, before);
  const { keep, drop } = before.result ?? {};

  async function submit(values: Values) {
    const changes = { tools: { [name]: values.action === 'remove' ? null : overrideIn(values, args, before) } };
    if (values.action !== 'preview') return save(changes);
    const request = { params: { server: server.name }, body: { changes }, timeoutMs: TEST_TIMEOUT_MS };
    setPreview(await api('POST /servers/:server/test', request));
  }

  const actions = (
    <>
      <Submit kind="plain" name="action" value="preview">
        Preview
      </Submit>
      {Object.keys(before).length > 0 && (
        <Submit kind="plain" name="action" value="remove">
          Remove overrides
        </Submit>
      )}
      <Submit>Save</Submit>
    </>
  );
  return (
    <div class="beside">
      <div class="card padded">
        <Form onSubmit={submit} actions={actions}>
          <Input label="Name" name="name" defaultValue={before.name} placeholder={name} />
          <TextArea
            label="Description"
            name="description"
            rows={4}
            defaultValue={before.description}
            placeholder={String(tool.original?.description ?? '')}
          />
          <div class="fields">
            {Object.entries(HINTS).map(([hint, label]) => {
              const initial = String(before.annotations?.[hint as keyof typeof HINTS] ?? '');
              return <Select key={hint} label={label} name={hint} options={ANSWERS} initial={initial} />;
            })}
          </div>
          {args.map((each) => (
            <ArgumentFields key={each.name} {...each} />
          ))}
          <div class="fields">
            <Select label="Result" name="result" options={RESULTS} initial={keep ? 'keep' : drop && 'drop'} />
            <Input
              label="Fields"
              name="fields"
              defaultValue={(keep ?? drop)?.join(', ')}
              placeholder="items.id, next"
            />
          </div>
        </Form>
      </div>
      <Shown name={name} preview={preview} />
    </div>
  );
}

function ArgumentFields({ name, isText, mode: initial, text, description, ownDescription }: Argument) {
  const [mode, setMode] = useState(initial);
  const hint = mode === 'from' ? 'An expression, such as claims.email.' : !isText && 'As JSON.';
  return (
    <fieldset class="argument">
      <legend>
        <code>{name}</code>
      </legend>
      <div class="fields">
        <Select label="Source" name={`mode ${name}`} options={MODES} value={mode} onChoose={setMode} />
        {mode && <Input label="Value" name={`value ${name}`} defaultValue={text} hint={hint} />}
        <Input
          label="What the model is told"
          name={`description ${name}`}
          defaultValue={description}
          placeholder={ownDescription}
        />
      </div>
    </fieldset>
  );
}

function Shown({ name, preview }: { name: string; preview: TestResult }) {
  const tool = preview.tools.find((each) => each.name === name);
  const total = preview.tools.reduce((sum, { shown }) => sum + tokensOf(shown), 0);
  return (
    <section class="card padded" aria-label="What the model will see">
      <h3>What the model will see</h3>
      {!preview.ok && <Findings result={preview} />}
      <p role="status" class="muted">
        About {count(tokensOf(tool?.shown), 'token')}, against {whole(tokensOf(tool?.original))} as the server lists it.
        The whole list costs about {whole(total)}.
      </p>
      {tool?.problems.map((problem) => (
        <Notice key={problem} tone="warn">
          {problem}
        </Notice>
      ))}
      {tool?.shown ? <pre>{json(tool.shown)}</pre> : <p>Nothing: this tool is not served.</p>}
    </section>
  );
}
