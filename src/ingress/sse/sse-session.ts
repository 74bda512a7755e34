import type { IncomingHttpHeaders } from 'node:http';
import type { Caller } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { Message } from '../../protocol/message.ts';
import { LEGACY_VERSIONS } from '../../protocol/versions.ts';
import { SerialQueue } from '../../runtime/serial-queue.ts';
import type { Exchange } from '../http/exchange.ts';
import { VERSION_HEADER } from '../legacy/era.ts';
import type { LegacyHosts } from '../legacy/legacy-hosts.ts';
import { type Profile, readProfile } from '../legacy/session/handshake.ts';
import type { HostSession } from '../legacy/session/session.ts';

/** The legacy session behind an HTTP+SSE stream. Its host never sees the id, so it cannot be told to start another. */
export class SseSession {
  current: HostSession | undefined;
  /** False when the host reopened a broken stream and went on as before, as an `EventSource` does. */
  initialized = false;
  /** Steps run one at a time, so that messages which come together find one session. */
  private readonly steps = new SerialQueue();

  constructor(private readonly legacy: LegacyHosts) {}

  initialize(exchange: Exchange, caller: Caller, request: Message): Promise<void> {
    return this.steps.run('', async () => {
      const id = await this.legacy.initialize(exchange, caller, request);
      if (id === undefined) return;
      this.initialized = true;
      this.current = await this.legacy.sessions.find(id, caller.key, exchange.record.endpoint);
    });
  }

  /** Opens a session if there is none, or if the last one has ended, as it does when the store is emptied. */
  find({ key }: Caller, endpoint: string, headers: IncomingHttpHeaders): Promise<HostSession> {
    const { sessions } = this.legacy;
    return this.steps.run('', async () => {
      try {
        if (this.current) return await sessions.find(this.current.id, key, endpoint);
      } catch (error) {
        if (Fault.from(error).kind !== 'not_found') throw error;
      }
      const id = await sessions.open(key, endpoint, this.current?.profile ?? assumedProfile(headers));
      this.current = await sessions.find(id, key, endpoint);
      return this.current;
    });
  }
}

/** A host that has not introduced itself is taken to have no capabilities. */
function assumedProfile(headers: IncomingHttpHeaders): Profile {
  const protocolVersion = LEGACY_VERSIONS.find((each) => each === headers[VERSION_HEADER]) ?? LEGACY_VERSIONS.at(-1);
  const params = { protocolVersion, capabilities: {}, clientInfo: { name: 'unknown', version: 'unknown' } };
  return readProfile(Message.request(0, 'initialize', params), true);
}
