import { Notice } from '../../shared/components/status.tsx';
import type { Reply } from '../../shared/routes.ts';

export type TestResult = Reply<'POST /servers/:server/test'>;

/** A test may wait 30 seconds for the server, and then ask its issuer. */
export const TEST_TIMEOUT_MS = 90_000;

/** What a test of a server found. Screen readers announce it. */
export function Findings({ result }: { result: Pick<TestResult, 'findings'> | undefined }) {
  return (
    <div role="status" class="notices">
      {result?.findings.map(({ ok, found, fix }) => (
        <Notice key={found} tone={ok ? (fix ? 'warn' : 'good') : 'bad'}>
          {found} {fix && <small>{fix}</small>}
        </Notice>
      ))}
    </div>
  );
}
