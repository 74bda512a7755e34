import { useState } from 'preact/hooks';
import { api } from '../../shared/api.ts';
import { Empty, Loaded, Loading } from '../../shared/components/loaded.tsx';
import { Page, Section } from '../../shared/components/page.tsx';
import { Status } from '../../shared/components/status.tsx';
import { href } from '../../shared/location.ts';
import type { Reply } from '../../shared/routes.ts';
import { useApi } from '../../shared/use-api.ts';
import { ArgumentsForm } from './arguments-form.tsx';

/** The gateway's own timeouts end a call, so the page waits longer than it does for other routes. */
const CALL_TIMEOUT_MS = 10 * 60_000;

type Result = Reply<'POST /me/calls'>;

const NEEDS = {
  needs_approval: ['Needs approval', 'Open the request', 'Once it is approved, run it again with the same arguments.'],
  needs_account: ['Needs your account', 'Connect it', 'Once it is connected, run it again.'],
};

export function ToolPage({ server, name }: { server: string; name: string }) {
  const tool = useApi('GET /me/tool', { query: { server, name } });
  const [result, setResult] = useState<Result | 'running'>();

  async function run(text: string) {
    setResult('running');
    let ended: Result | undefined;
    try {
      ended = await api('POST /me/calls', { body: { server, name, arguments: text }, timeoutMs: CALL_TIMEOUT_MS });
    } finally {
      setResult(ended);
    }
  }

  const back = { href: href(['tools'], { endpoint: server }), label: `Tools of ${server}` };
  return (
    <Page title={name} back={back} lead={<p class="description">{tool.data?.description ?? tool.data?.title}</p>}>
      <Loaded of={tool}>
        {(loaded) => (
          <div class="try">
            <ArgumentsForm tool={loaded} onRun={run} />
            <Section title="Result">
              <div aria-live="polite">
                {result === undefined && <Empty title="Run the tool to see its result." />}
                {result === 'running' && <Loading what="Running" />}
                {typeof result === 'object' && <Ending {...result} />}
              </div>
            </Section>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Ending({ outcome, link, content, response, requestId }: Result) {
  if (outcome === 'needs_approval' || outcome === 'needs_account') {
    const [label, action, then] = NEEDS[outcome];
    return (
      <div class="card padded result">
        <Status tone="warn">{label}</Status>
        <p>The call was not made. {then}</p>
        <a class="button primary" href={link} target="_blank" rel="noopener">
          {action}
        </a>
      </div>
    );
  }
  return (
    <div class="card padded result">
      {outcome === 'ok' ? <Status tone="good">Done</Status> : <Status tone="bad">Failed</Status>}
      {content.map(({ type, text }, index) =>
        text === undefined ? <small key={index}>Content of type “{type}”.</small> : <pre key={index}>{text}</pre>,
      )}
      <details open={content.length === 0}>
        <summary>The whole response</summary>
        <pre>{response}</pre>
      </details>
      <small>Request id: {requestId}</small>
    </div>
  );
}
