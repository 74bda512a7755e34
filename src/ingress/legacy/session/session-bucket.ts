export const MAX_NOTED = 16;
export const MAX_ENDED = 64;

/** A session is noted once it is used at this age, since it is then not one of those opened for a single call. */
const SETTLED_MS = 10_000;
const NOTE_AGAIN_MS = 10 * 60_000;

/** What identifies a session in the store. */
export interface SessionTicket {
  readonly callerKey: string;
  readonly name: string;
  readonly issuedAt: number;
}

/** What a host can change in its session. */
export interface Settings {
  readonly level?: string | undefined;
  readonly uris?: readonly string[] | undefined;
}

type Entry = Omit<SessionTicket, 'callerKey'>;

interface Note extends Entry {
  readonly usedAt: number;
  readonly settings: Settings;
}

/**
 * The state of some of one caller's sessions. Every session issued since `floor` is live unless it is listed as
 * ended, so one that is opened and abandoned takes no room. To forget an ended session, it raises `floor` past it.
 */
export interface SessionBucket {
  readonly floor: number;
  readonly writtenAt: number;
  /** Sessions that have settings or have lasted, least recently used first. They outlive a rise of `floor`. */
  readonly noted: readonly Note[];
  readonly ended: readonly Entry[];
}

export function emptyBucket(now: number): SessionBucket {
  return { floor: now, writtenAt: now, noted: [], ended: [] };
}

/** `undefined` when the session has ended. */
export function settingsIn(bucket: SessionBucket, { name, issuedAt }: Entry): Settings | undefined {
  const note = bucket.noted.find((each) => each.name === name);
  if (note) return note.settings;
  return issuedAt >= bucket.floor && !bucket.ended.some((each) => each.name === name) ? {} : undefined;
}

/** A session whose settings no longer fit is ended, so that its host starts again and does not wait in vain. */
export function withSettings(
  bucket: SessionBucket,
  { name, issuedAt }: Entry,
  settings: Settings,
  now: number,
): SessionBucket {
  const noted = [...bucket.noted.filter((each) => each.name !== name), { name, issuedAt, usedAt: now, settings }];
  if (noted.length <= MAX_NOTED) return { ...bucket, noted };
  const idlest = noted.shift() as Note;
  const loses = idlest.settings.level !== undefined || idlest.settings.uris?.length;
  return loses ? withEnded({ ...bucket, noted }, idlest) : { ...bucket, noted };
}

export function withEnded(bucket: SessionBucket, { name, issuedAt }: Entry): SessionBucket {
  const noted = bucket.noted.filter((each) => each.name !== name);
  const ended = [...bucket.ended, { name, issuedAt }].sort((a, b) => a.issuedAt - b.issuedAt);
  const forgotten = ended.length > MAX_ENDED ? ended.shift() : undefined;
  return { ...bucket, noted, ended, floor: Math.max(bucket.floor, forgotten ? forgotten.issuedAt + 1 : 0) };
}

/** Whether a session that is in use should be noted now. It never takes the place of another that is in use. */
export function deservesNote({ noted }: SessionBucket, { name, issuedAt }: Entry, now: number): boolean {
  const own = noted.find((each) => each.name === name);
  if (own) return now - own.usedAt > NOTE_AGAIN_MS;
  const hasRoom = noted.length < MAX_NOTED || now - (noted[0] as Note).usedAt > 2 * NOTE_AGAIN_MS;
  return hasRoom && now - issuedAt > SETTLED_MS;
}
