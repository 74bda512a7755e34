import type { Json } from '../../../json/json.ts';
import type { Caller } from '../../../protocol/call.ts';
import { Fault, formatBytes, tooManyStreams } from '../../../protocol/errors.ts';
import { SSE_TYPE } from '../../../protocol/http/headers.ts';
import { LISTEN, LOG_LEVELS } from '../../../protocol/methods.ts';
import { KeyedCounter } from '../../../runtime/keyed-counter.ts';
import type { Exchange } from '../../http/exchange.ts';
import type { HostSession } from '../session/session.ts';
import type { Settings } from '../session/session-bucket.ts';
import { invitePromptReconnection } from './reconnection.ts';
import { refuseResumption } from './resumption.ts';
import { leaseName, type Order, Stream, type StreamParts } from './stream.ts';

const MAX_URIS = 1000;
const MAX_URI_BYTES = 32 * 1024;

/** GET streams, and the requests that change what a session's stream carries, wherever it is held. */
export class StreamRegistry {
  private readonly perCaller = new KeyedCounter();

  constructor(
    private readonly parts: StreamParts,
    private readonly maxPerCaller: number,
  ) {}

  /** `reopened` says that the host had a stream before, so it is told to refetch whatever may have changed since. */
  async serve(exchange: Exchange, { key, expiresAt }: Caller, session: HostSession, reopened: boolean): Promise<void> {
    exchange.record.method = LISTEN;
    if (!exchange.takesStreams)
      throw new Fault('not_acceptable', `GET opens a stream, so Accept must allow ${SSE_TYPE}.`);
    refuseResumption(exchange);
    if (this.perCaller.of(key) >= this.maxPerCaller) throw tooManyStreams(this.maxPerCaller);
    exchange.endless = true;
    this.perCaller.add(key, 1);
    try {
      await new Stream(this.parts, exchange, session).run(expiresAt, reopened);
    } finally {
      this.perCaller.add(key, -1);
    }
    invitePromptReconnection(exchange);
    exchange.finish(200);
  }

  async setLevel(session: HostSession, params: Json | undefined): Promise<void> {
    const level = params?.get('level')?.string ?? '';
    if (!LOG_LEVELS.includes(level))
      throw new Fault('invalid_params', `"level" must be one of ${LOG_LEVELS.join(', ')}.`);
    await this.parts.sessions.change(session, (settings) => ({ ...settings, level }));
    await this.reload(session);
  }

  async subscribe(session: HostSession, params: Json | undefined): Promise<void> {
    const { sessions } = this.parts;
    const uri = uriIn(params);
    let added = false;
    await sessions.change(session, (settings) => {
      added = !settings.uris?.includes(uri);
      return added ? withUri(settings, uri) : settings;
    });
    const refusal = await this.reload(session, uri);
    if (refusal === undefined) return;
    if (added) await sessions.change(session, (settings) => withoutUri(settings, uri));
    throw new Fault('invalid_params', `The subscription failed. ${refusal}`, { data: { uri } });
  }

  async unsubscribe(session: HostSession, params: Json | undefined): Promise<void> {
    const uri = uriIn(params);
    await this.parts.sessions.change(session, (settings) => withoutUri(settings, uri));
    await this.reload(session);
  }

  /** Applies the settings to the session's stream, if it has one. Resolves with the reason if it cannot watch `uri`. */
  private async reload(session: HostSession, uri?: string): Promise<string | undefined> {
    const { leases, mailbox } = this.parts.state;
    const holder = await leases.holder(leaseName(session));
    if (holder === undefined) return undefined;
    let refusal: string | undefined;
    const box = mailbox.open((bytes) => (refusal = bytes.toString()));
    const order: Order = { kind: 'reload', uri, replyTo: box.address };
    // A stream that has gone meanwhile is no failure: the next one starts from the settings.
    await mailbox.send(holder.address, Buffer.from(JSON.stringify(order))).catch(() => {});
    box.close();
    return refusal;
  }
}

function uriIn(params: Json | undefined): string {
  const uri = params?.get('uri')?.string;
  if (uri === undefined) throw new Fault('invalid_params', 'Name the resource in "uri", as a string.');
  return uri;
}

function withUri(settings: Settings, uri: string): Settings {
  const uris = [...(settings.uris ?? []), uri];
  if (uris.length <= MAX_URIS && Buffer.byteLength(uris.join('')) <= MAX_URI_BYTES) return { ...settings, uris };
  const limit = `${MAX_URIS} resources, whose URIs take at most ${formatBytes(MAX_URI_BYTES)}`;
  throw new Fault('invalid_params', `A session can subscribe to ${limit}. Unsubscribe from some.`);
}

function withoutUri(settings: Settings, uri: string): Settings {
  return { ...settings, uris: settings.uris?.filter((each) => each !== uri) };
}
