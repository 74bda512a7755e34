import type { State } from '../../../state/state.ts';

const ROSTER = 'host-replicas';
const RENEW_MS = 30_000;
const STALE_MS = 4 * RENEW_MS;
const REJOIN_MS = 100;

/** Tells every replica something, and waits until each has heard. Plain pub/sub would not say when that is. */
export class ReplicaBroadcast<News> {
  private readonly address: string;
  private joinedAt = Number.NEGATIVE_INFINITY;

  /** `hear` must be quick, since news from one replica to another is handled in turn. */
  constructor(
    private readonly state: Pick<State, 'store' | 'mailbox'>,
    private readonly hear: (news: News) => void,
  ) {
    this.address = state.mailbox.open((bytes) => hear(JSON.parse(bytes.toString()))).address;
    this.join();
    setInterval(() => this.join(), RENEW_MS).unref();
  }

  /** Call it before reading what news could outdate: the store may have lost the roster since it was last renewed. */
  join(): void {
    const now = performance.now();
    if (now - this.joinedAt < REJOIN_MS) return;
    this.joinedAt = now;
    this.list(this.address, String(Date.now()));
  }

  /** Never rejects. A replica that does not answer is struck off until it joins again. */
  async tell(news: News): Promise<void> {
    const { store, mailbox } = this.state;
    this.hear(news);
    const bytes = Buffer.from(JSON.stringify(news));
    const roster = await store.fields(ROSTER).catch(() => new Map<string, string>());
    roster.delete(this.address);
    const sent = [...roster].map(async ([address, seenAt]) => {
      const strike = () => this.list(address, undefined);
      if (Date.now() - Number(seenAt) > STALE_MS) strike();
      else await mailbox.send(address, bytes).catch(strike);
    });
    await Promise.all(sent);
  }

  /** The store reports its own outages, and the next renewal fixes what was missed. */
  private list(address: string, seenAt: string | undefined): void {
    this.state.store.putFields(ROSTER, { [address]: seenAt }, STALE_MS).catch(() => {});
  }
}
