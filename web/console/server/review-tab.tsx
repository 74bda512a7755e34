import { useState } from 'preact/hooks';
import { type ApiError, api } from '../../shared/api.ts';
import { Checkbox, Search } from '../../shared/components/fields.tsx';
import { Button, Form, Submit } from '../../shared/components/form.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Section } from '../../shared/components/page.tsx';
import { Paged } from '../../shared/components/paged.tsx';
import { Notice } from '../../shared/components/status.tsx';
import { toast } from '../../shared/components/toast.tsx';
import { count, date, matches, whole } from '../../shared/format.ts';
import { useParam } from '../../shared/location.ts';
import type { Reply } from '../../shared/routes.ts';
import { POLL_MS, useApi } from '../../shared/use-api.ts';
import { useMe } from '../me.ts';
import { toggled } from '../servers/tool-picker.tsx';
import { ChangeTitle, Diff } from './change.tsx';

type Review = Reply<'GET /servers/:server/review'>;

const STALE = 'The server changed after this review was loaded, so nothing was approved. This is what it offers now.';

export function ReviewTab({ server, onApproved }: { server: string; onApproved: () => Promise<void> }) {
  const params = { server };
  const review = useApi('GET /servers/:server/review', { params }, { pollMs: POLL_MS });
  const mayApprove = useMe().mayChange(server);

  async function approve(fingerprints: string[]) {
    if (fingerprints.length === 0) throw new Error('Choose at least one definition.');
    try {
      const { approved } = await api('POST /servers/:server/approve', { params, body: { fingerprints } });
      toast(`Approved ${count(approved.length, 'definition')}.`);
    } catch (error) {
      throw (error as ApiError).status === 409 ? new Error(STALE) : error;
    } finally {
      await Promise.all([review.reload(), onApproved()]);
    }
  }

  return (
    <Loaded of={review} what="Asking the server">
      {(data) => (
        <>
          {data.pinned ? (
            <Section title="Approval" actions={<Button onClick={review.reload}>Check again</Button>}>
              {data.problem && <Notice tone="plain">This is what was seen earlier. {data.problem}</Notice>}
              <Pending review={data} approve={mayApprove ? approve : undefined} />
              {data.removed.length > 0 && (
                <small>Approved and no longer offered: {data.removed.map(({ name }) => name).join(', ')}.</small>
              )}
            </Section>
          ) : (
            <Notice tone="plain">This server is not pinned, so its changes reach hosts without approval.</Notice>
          )}
          <RecentChanges changes={data.changes} />
        </>
      )}
    </Loaded>
  );
}

/** Choices are kept by fingerprint. So they outlast a refresh, and a definition that changes is no longer chosen. */
function Pending({ review, approve }: { review: Review; approve?: (fingerprints: string[]) => Promise<void> }) {
  const { approved, pending } = review;
  // After the first set each one is an explicit choice, or one that was turned down would slip in with the next.
  const isFirstSet = approved.length === 0 && pending.every(({ change }) => change === 'added');
  const idsOf = (changes: Review['pending']) => changes.map(({ fingerprint }) => fingerprint);
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set(isFirstSet ? idsOf(pending) : []));
  const [search, setSearch] = useParam('search');
  if (pending.length === 0) {
    const served = count(approved.length, 'approved definition');
    return <Notice tone="good">Nothing waits for approval. Hosts are served {served}.</Notice>;
  }

  const found = pending.filter(({ name, change, definition }) => matches(search, name, change, definition));
  const chosen = idsOf(pending).filter((id) => ticked.has(id));
  const tick = (changes: Review['pending'], on: boolean) => setTicked(toggled(ticked, idsOf(changes), on));
  const actions = approve && (
    <>
      <small role="status">
        {whole(chosen.length)} of {whole(pending.length)} selected
      </small>
      <Submit>Approve selected</Submit>
    </>
  );
  return (
    <div class="review">
      <Form onSubmit={() => approve?.(chosen)} actions={actions}>
        <p class="muted">Hosts cannot use these until they are approved. A model obeys what a description says.</p>
        <div class="head">
          <Search label="Filter the changes" value={search} onSearch={setSearch} />
          {approve && (
            <div class="actions">
              <Button onClick={() => tick(found, true)}>Select {search ? whole(found.length) : 'all'}</Button>
              <Button onClick={() => tick(found, false)}>Clear {search ? whole(found.length) : 'all'}</Button>
            </div>
          )}
        </div>
        {found.length === 0 && <Empty title="No change matches" />}
        <Paged items={found}>
          {(shown) => (
            <div class="card rows" hidden={shown.length === 0}>
              {shown.map((change) => (
                <div class="change" key={change.fingerprint}>
                  <Checkbox
                    label={<ChangeTitle change={change} />}
                    disabled={!approve}
                    checked={approve !== undefined && ticked.has(change.fingerprint)}
                    onChange={(event) => tick([change], event.currentTarget.checked)}
                  />
                  <Diff change={change} />
                </div>
              ))}
            </div>
          )}
        </Paged>
      </Form>
    </div>
  );
}

function RecentChanges({ changes }: Pick<Review, 'changes'>) {
  return (
    <Section title="Recent changes">
      {changes.length === 0 ? (
        <Empty title="No change has been seen" />
      ) : (
        <div class="card rows">
          {changes.map((change) => (
            <details class="change" key={`${change.at} ${change.fingerprint}`}>
              <summary>
                <ChangeTitle change={change} />
                <small class="aside">{date(change.at)}</small>
              </summary>
              <Diff change={change} />
            </details>
          ))}
        </div>
      )}
    </Section>
  );
}
