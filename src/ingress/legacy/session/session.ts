import { Json } from '../../../json/json.ts';
import { unpooled } from '../../../json/pieces.ts';
import { toBytes } from '../../../json/splice.ts';
import type { Call, Notify } from '../../../protocol/call.ts';
import type { Message } from '../../../protocol/message.ts';
import { LOG, LOG_LEVELS, META } from '../../../protocol/methods.ts';
import { MODERN_VERSION } from '../../../protocol/versions.ts';
import type { Keys } from '../../../state/keys.ts';
import type { Exchange } from '../../http/exchange.ts';
import { type Profile, withoutInputCapabilities } from './handshake.ts';
import type { SessionTicket } from './session-bucket.ts';

const PURPOSE = 'host-session';

/** A legacy host's session. What never changes is sealed in its id. */
export class HostSession implements SessionTicket {
  /** Until the host sets a level, it gets every message. */
  private level = 'debug';
  hasSetLevel = false;
  private streamingMeta: Buffer | undefined;

  constructor(
    readonly id: string,
    readonly callerKey: string,
    readonly endpoint: string,
    readonly name: string,
    readonly issuedAt: number,
    readonly profile: Profile,
  ) {}

  static seal(keys: Keys, { callerKey, name, issuedAt }: SessionTicket, endpoint: string, profile: Profile): string {
    const contents = toBytes([name, issuedAt, profile.version, profile.capabilities, profile.clientInfo]);
    return keys.seal(PURPOSE, JSON.stringify([callerKey, endpoint]), contents);
  }

  static open(keys: Keys, id: string, callerKey: string, endpoint: string): HostSession | undefined {
    const contents = keys.open(PURPOSE, JSON.stringify([callerKey, endpoint]), id);
    if (!contents) return undefined;
    const [name, issuedAt, version, capabilities, clientInfo] = Json.read(unpooled(contents)).items;
    const profile = { version: version?.string, capabilities, clientInfo } as Profile;
    return new HostSession(id, callerKey, endpoint, name?.string as string, issuedAt?.number as number, profile);
  }

  setLevel(level?: string): void {
    this.level = level ?? 'debug';
    this.hasSetLevel = level !== undefined;
    this.streamingMeta = undefined;
  }

  /** A server may still be on an earlier level, or on one that it shares with others. */
  wants({ method, params }: Message): boolean {
    if (method !== LOG) return true;
    return LOG_LEVELS.indexOf(params?.get('level')?.string ?? 'emergency') >= LOG_LEVELS.indexOf(this.level);
  }

  /** Makes a request modern, in one splice. A host that takes no stream gets no input requests or logs. */
  lift(request: Message, takesStreams: boolean): Message {
    const { json, params } = request;
    return request.edit((splice) => {
      splice.remove(params, 'task');
      if (request.meta || !takesStreams) return splice.merge(json, ['params', '_meta'], this.meta(takesStreams));
      this.streamingMeta ??= unpooled(toBytes(this.meta(true)));
      return splice.merge(json, ['params'], { _meta: this.streamingMeta });
    });
  }

  private meta(takesStreams: boolean): Record<string, unknown> {
    const { profile, level } = this;
    if (takesStreams) return metaOf(profile, level);
    return metaOf({ ...profile, capabilities: withoutInputCapabilities(profile.capabilities) });
  }
}

export function metaOf({ capabilities, clientInfo }: Profile, level?: string): Record<string, unknown> {
  return {
    [META.version]: MODERN_VERSION,
    [META.clientInfo]: clientInfo,
    [META.capabilities]: capabilities,
    [META.logLevel]: level,
  };
}

/** The call that carries a message of this exchange into the pipeline. */
export function callOf(exchange: Exchange, session: HostSession | undefined, request: Message): Call {
  const notify: Notify = (message) => (session?.wants(message) ? exchange.notify(message) : undefined);
  const call = exchange.call(request, { session: session?.name, paramHeaders: undefined, notify });
  return Object.assign(call, { logLevelImplied: !session?.hasSetLevel });
}
