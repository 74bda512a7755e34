import { Dialog } from '../../shared/components/dialog.tsx';
import { Input, TextArea } from '../../shared/components/fields.tsx';
import { Button, Form, listIn, objectIn, Submit, type Values } from '../../shared/components/form.tsx';
import { Loaded } from '../../shared/components/loaded.tsx';
import { Notice, Status } from '../../shared/components/status.tsx';
import { go, hrefWith, usePlace } from '../../shared/location.ts';
import type { Reply, Input as Request } from '../../shared/routes.ts';
import { useApi } from '../../shared/use-api.ts';
import { Trail } from './trail.tsx';

type Body = NonNullable<Request<'POST /explain'>['body']>;
type Explanation = Reply<'POST /explain'>;
export type Caller = Body['caller'];

const STEPS: Record<Explanation['decidedBy'], string> = {
  revocations: 'Revocations',
  endpoint: 'Endpoint',
  definition: 'Definition',
  rules: 'Rules',
  arguments: 'Arguments',
  guards: 'Guards',
  server: 'Server',
};
const TONES = { passes: 'good', waits: 'warn', unknown: 'plain', stops: 'bad' } as const;
const HEADLINES = { passes: 'Allowed.', waits: 'Not yet.', unknown: 'Allowed, as far as is known.', stops: 'Stopped.' };
const CLOSED = { server: undefined, kind: undefined, name: undefined, arguments: undefined, marks: undefined };

function argumentsIn(text?: string): Record<string, unknown> | undefined {
  try {
    return objectIn(text, 'The arguments');
  } catch {
    return undefined;
  }
}

/** Walks through the pipeline for the call that the URL describes. */
export function ExplainDialog({ caller, endpoint, server }: { caller: Caller; endpoint: string; server: string }) {
  const { params } = usePlace();
  const { name = '', kind = 'tool' } = params;
  const args = argumentsIn(params.arguments);
  const body = {
    caller,
    endpoint,
    server,
    kind: kind as Body['kind'],
    name,
    arguments: args,
    marks: listIn(params.marks),
  };
  const skip = !name || !args;
  const explanation = useApi('POST /explain', { body }, { skip });
  const close = () => go(hrefWith(CLOSED), { replace: true });

  async function explain(values: Values) {
    objectIn(values.arguments, 'The arguments');
    if (hrefWith(values) === hrefWith({})) await explanation.reload();
    else go(hrefWith(values), { replace: true });
  }

  const actions = (
    <>
      <Button onClick={close}>Close</Button>
      <Submit>Explain the call</Submit>
    </>
  );
  return (
    <Dialog title={`A call to ${server}`} onClose={close}>
      <Form onSubmit={explain} actions={actions}>
        <div class="fields">
          <Input label={`Name of the ${kind}`} name="name" required defaultValue={name} />
          <Input label="The caller’s marks" name="marks" defaultValue={params.marks} />
        </div>
        <TextArea
          label="Arguments"
          name="arguments"
          defaultValue={params.arguments}
          placeholder='{"amount": 1200}'
          hint="Guards are shown them. The server is not called."
        />
        <div role="status" class="notices">
          {!skip && <Loaded of={explanation}>{(data) => <Steps explanation={data} />}</Loaded>}
        </div>
      </Form>
    </Dialog>
  );
}

function Steps({ explanation: { steps, decidedBy, trail, dryRun, marks } }: { explanation: Explanation }) {
  const decisive = steps.find(({ step }) => step === decidedBy);
  return (
    <>
      {decisive && (
        <Notice tone={TONES[decisive.outcome]}>
          <strong>{HEADLINES[decisive.outcome]}</strong> {decisive.why}
        </Notice>
      )}
      {dryRun && <Notice tone="plain">These dry runs would have applied: {dryRun.join(', ')}.</Notice>}
      {marks && <Notice tone="plain">It would mark the caller as {marks.join(', ')}.</Notice>}
      <dl class="steps">
        {steps.map(({ step, outcome, why }) => (
          <div key={step}>
            <dt>
              <Status tone={TONES[outcome]}>{STEPS[step]}</Status>
            </dt>
            <dd>
              {why}
              {step === 'rules' && trail.length > 0 && <Trail rules={trail} />}
            </dd>
          </div>
        ))}
      </dl>
    </>
  );
}
