import { setImmediate } from 'node:timers/promises';
import { declaredBy } from '../../catalog/cache.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import type { UpstreamStream } from '../../catalog/changes/upstream-stream.ts';
import type { Watches } from '../../catalog/changes/watches.ts';
import { SHORT_WAIT_MS } from '../../catalog/fetching/fetch.ts';
import { FOR_BROWSING } from '../../catalog/lookup.ts';
import { DISCOVER } from '../../catalog/snapshot.ts';
import type { Call } from '../../protocol/call.ts';
import type { Message } from '../../protocol/message.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import { digest } from '../../runtime/digest.ts';
import { waitAtMost } from '../../runtime/timeout.ts';
import type { Server } from '../../upstream/server.ts';

/** Node holds writes back until their turn ends, so a longer turn keeps more of them in memory and stalls calls. */
const LISTENERS_PER_TURN = 128;

export interface ListListener {
  listChanged(server: Server, message: Message): void;
}

/** The listeners with the same capabilities and the same servers. Together they join each server's watch once. */
export interface Audience {
  readonly key: string;
  readonly listeners: Set<ListListener>;
  /** The watches, in the order of the servers. */
  readonly streams: Promise<UpstreamStream | undefined>[];
  /** Resolves when every watch has been acknowledged or has failed once, or has been waited for long enough. */
  readonly settled: Promise<unknown>;
  readonly end: Cancellation;
}

/** Fans the shared list changes out to hosts, so that what a listening host holds does not grow with its servers. */
export class Audiences {
  private readonly byKey = new Map<string, Audience>();

  constructor(
    private readonly catalog: Catalog,
    private readonly watches: Watches,
  ) {}

  join(listener: ListListener, call: Call, servers: readonly Server[]): Audience {
    const key = digest(`${declaredBy(call)} ${servers.map(({ id }) => id)}`);
    const audience = this.byKey.get(key) ?? this.start(key, call, servers);
    audience.listeners.add(listener);
    return audience;
  }

  leave(listener: ListListener, audience: Audience): void {
    if (!audience.listeners.delete(listener) || audience.listeners.size > 0) return;
    this.byKey.delete(audience.key);
    audience.end.cancel();
  }

  private start(key: string, call: Call, servers: readonly Server[]): Audience {
    const listeners = new Set<ListListener>();
    const end = new Cancellation();
    const streams = servers.map(async (server) => {
      // Which watch is the audience's is known only once the server has been reached.
      if (!server.upstream.detected.transport) await this.discover(server, call);
      return end.reason ? undefined : this.watches.join(server, call, relayTo(listeners, server), end);
    });
    const settled = Promise.allSettled(
      streams.map(async (stream) => {
        const acknowledged = (await stream)?.acknowledgement(end);
        if (acknowledged) await waitAtMost(acknowledged, SHORT_WAIT_MS);
      }),
    );
    const audience = { key, listeners, streams, settled, end };
    this.byKey.set(key, audience);
    return audience;
  }

  private async discover(server: Server, call: Call): Promise<void> {
    try {
      await this.catalog.get(server, call, DISCOVER, FOR_BROWSING);
    } catch {
      // The watch keeps trying by itself.
    }
  }
}

/** It is made out here so that it does not keep the first listener's call in memory. */
function relayTo(listeners: ReadonlySet<ListListener>, server: Server) {
  return (message: Message) => void fanOut(listeners, (listener) => listener.listChanged(server, message));
}

export async function fanOut<Listener>(
  listeners: Iterable<Listener>,
  send: (listener: Listener) => void,
): Promise<void> {
  let sent = 0;
  for (const listener of listeners) {
    send(listener);
    if (++sent % LISTENERS_PER_TURN === 0) await setImmediate();
  }
}
