import type { People } from '../../config/schema/sign-in.ts';
import { digest } from '../../runtime/digest.ts';
import { randomId } from '../../state/keys.ts';
import type { State } from '../../state/state.ts';
import { updateRecord } from '../../state/update-record.ts';
import { Refusal } from '../refusal.ts';
import {
  type ApprovalRequest,
  type Approver,
  decide,
  isOpen,
  mayDecide,
  type NewRequest,
  needsApprovalFrom,
  statusOf,
} from './approval-request.ts';

export const APPROVAL_PATH = '/account/approvals';

/** How long a request can still be looked up after it has expired. */
const HISTORY_MS = 24 * 3_600_000;
/** `approvals.timeout` is at most a week. A request can last that long twice: waiting, and then approved. */
const RECORD_MS = 15 * 86_400_000;
const MAX_PER_CALLER = 64;
const MAX_CHARACTERS = 512 * 1024;

/**
 * The requests for approval on the gateway's page. Each caller's are one encrypted record, so that every change is one
 * compare-and-set on whichever replica, and a store that was emptied approves nothing. Each set of approvers has a
 * queue of the ids that wait for it.
 */
export class Approvals {
  constructor(private readonly state: Pick<State, 'vault' | 'store'>) {}

  /** The request that stands for this call, which is made if there is none. A repeated call gets the same one. */
  async request(caller: string, draft: NewRequest): Promise<{ request: ApprovalRequest; isNew: boolean }> {
    const id = `${caller}.${randomId()}`;
    const request = await this.change(caller, (requests) => {
      const known = current(requests, draft.digest);
      if (known) return known;
      const now = Date.now();
      const made: ApprovalRequest = { ...draft, id, state: 'waiting', createdAt: now, expiresAt: now + draft.ttlMs };
      requests.push(made);
      makeRoom(requests);
      return made;
    });
    // A repeated call writes it too, in case the first one failed between the two writes.
    if (request.state === 'waiting') await this.setQueued(request, true);
    return { request, isNew: request.id === id };
  }

  /** The request for this call that has been approved or declined, if there is one. */
  async decided(caller: string, callDigest: string): Promise<ApprovalRequest | undefined> {
    const request = await this.change(caller, (requests) => current(requests, callDigest));
    return request?.state === 'waiting' ? undefined : request;
  }

  /** The caller has been told of the refusal. They get the same answer for `ms` more, and may then ask again. */
  async reported(id: string, ms: number): Promise<void> {
    await this.changeOne(id, (request) => {
      request.expiresAt = Math.min(request.expiresAt, Date.now() + ms);
    });
  }

  /** Is `true` once for each approval, on whichever replica. */
  async spend(id: string): Promise<boolean> {
    const spent = await this.changeOne(id, (request) => {
      if (statusOf(request) !== 'approved') return false;
      Object.assign(request, { state: 'used', usedAt: Date.now() });
      return true;
    });
    return spent === true;
  }

  /** Undoes `spend`, for a call that was not sent after all. */
  async refund(id: string): Promise<void> {
    await this.changeOne(id, (request) => Object.assign(request, { state: 'approved', usedAt: undefined }));
  }

  /** A request that this person made or may decide. */
  async find(id: string, person: Approver): Promise<ApprovalRequest | undefined> {
    const request = await this.changeOne(id, (found) => found);
    return request && (request.requester.key === person.key || mayDecide(request, person)) ? request : undefined;
  }

  /** Records an answer. `changed` is false when it makes no difference, as for a second click. */
  async answer(id: string, person: Approver, approves: boolean, reason?: string) {
    const result = await this.changeOne(id, (request) => ({
      request,
      changed: decide(request, person, approves, reason),
    }));
    if (result?.changed && result.request.state !== 'waiting') await this.setQueued(result.request, false);
    return result;
  }

  /** What became of a caller's latest requests, newest first. `statusOf` says where each stands. */
  async madeBy(caller: string): Promise<ApprovalRequest[]> {
    return (await this.change(caller, (requests) => requests)).toReversed();
  }

  /** What waits for this person, oldest first: their own requests, and those for any of `approvers` that include them. */
  async waitingFor(person: Approver, approvers: readonly People[]): Promise<ApprovalRequest[]> {
    const { store } = this.state;
    const queues = [...new Set(approvers.filter((people) => person.isAmong(people)).map(queueOf))];
    const queued = await Promise.all(
      queues.map(async (queue) => ({ queue, ids: [...(await store.fields(queue)).keys()] })),
    );
    const callers = new Set([person.key, ...queued.flatMap(({ ids }) => ids.map(callerOf))]);
    const requests = (await Promise.all([...callers].map((caller) => this.madeBy(caller)))).flat();
    const waiting = new Set(requests.filter((request) => statusOf(request) === 'waiting').map(({ id }) => id));
    for (const { queue, ids } of queued) {
      const ended = ids.filter((id) => !waiting.has(id));
      if (ended.length > 0)
        await store.putFields(queue, Object.fromEntries(ended.map((id) => [id, undefined])), RECORD_MS);
    }
    return requests.filter((request) => needsApprovalFrom(request, person)).sort((a, b) => a.createdAt - b.createdAt);
  }

  private async setQueued({ id, needs }: ApprovalRequest, isQueued: boolean): Promise<void> {
    const fields = { [id]: isQueued ? '' : undefined };
    await Promise.all(needs.map(({ approvers }) => this.state.store.putFields(queueOf(approvers), fields, RECORD_MS)));
  }

  private changeOne<R>(id: string, edit: (request: ApprovalRequest) => R): Promise<R | undefined> {
    return this.change(callerOf(id), (requests) => {
      const request = requests.find((each) => each.id === id);
      return request && edit(request);
    });
  }

  private change<R>(caller: string, edit: (requests: ApprovalRequest[]) => R): Promise<R> {
    const record = {
      key: `approval-requests:${caller}`,
      empty: { requests: [] as ApprovalRequest[] },
      ttlMs: RECORD_MS,
    };
    return updateRecord(this.state.vault, record, (value) => {
      value.requests = value.requests.filter(({ expiresAt }) => expiresAt + HISTORY_MS > Date.now());
      return edit(value.requests);
    });
  }
}

function current(requests: readonly ApprovalRequest[], callDigest: string): ApprovalRequest | undefined {
  return requests.find((each) => each.digest === callDigest && each.state !== 'used' && each.expiresAt > Date.now());
}

/** Requests that have ended go first, and then the caller's own. One that others are asked about is never dropped. */
function makeRoom(requests: ApprovalRequest[]): void {
  const size = () => requests.reduce((sum, { proposal }) => sum + proposal.arguments.length + proposal.name.length, 0);
  while (requests.length > MAX_PER_CALLER || size() > MAX_CHARACTERS) {
    const older = requests.slice(0, -1);
    const spare =
      older.find(({ state, expiresAt }) => state === 'used' || expiresAt <= Date.now()) ??
      older.find((request) => request.needs.length === 0 || !isOpen(request));
    if (!spare) throw new Refusal('Too many of your calls wait for approval. Wait until some of them are decided.');
    requests.splice(requests.indexOf(spare), 1);
  }
}

function callerOf(id: string): string {
  return id.split('.', 1)[0] as string;
}

function queueOf(approvers: People): string {
  return `approval-queue:${digest(JSON.stringify(approvers), 12)}`;
}
