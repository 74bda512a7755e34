import { hostname } from 'node:os';
import type { Topic } from '../cluster/bus.ts';
import { GATEWAY_INFO } from '../protocol/versions.ts';
import type { State } from '../state/state.ts';
import type { Registry } from '../upstream/registry.ts';
import type { Server } from '../upstream/server.ts';
import { type ConfigStatus, replicaTroubles } from './replica-troubles.ts';
import type { Health } from './schemas/servers.ts';
import type { Trouble } from './schemas/troubles.ts';
import { currentFailure, type Failure } from './servers/failure.ts';
import type { ServerProbe } from './servers/server-probe.ts';

const NAME = `${hostname()}:${process.pid}`;
const UNKNOWN: ServerView = { health: 'unknown' };

type ServerView = { health: Health } & Partial<Failure>;

interface ReplicaStatus {
  readonly replica: string;
  readonly version: string;
  readonly troubles?: Trouble[];
  readonly servers: ({ name: string } & ServerView)[];
}

interface IndexedStatus {
  readonly replica: string;
  readonly servers: ReadonlyMap<string, ServerView>;
}

/** The running replicas, and each one's view of the servers: a route or a certificate can be broken for one replica alone. */
export class Replicas {
  /** The name of a server that an admin is looking at. */
  private readonly viewed: Topic<string>;
  private config: ConfigStatus = {};
  private indexed: IndexedStatus[] | undefined;

  constructor(
    private readonly state: Pick<State, 'members' | 'bus' | 'store'>,
    private readonly registry: Registry,
    probe: ServerProbe,
  ) {
    state.members.status = () => this.own();
    void state.members.heartbeat();
    this.viewed = state.bus.topic('server-viewed');
    // An idle replica would go on reporting a failure that is long over.
    this.viewed.subscribe((name) => {
      const server = registry.get(name);
      if (server?.health.problem) void probe.of(server, false);
    });
  }

  /** This replica as it is now, then the others as they were at their last heartbeat. */
  all(): ReplicaStatus[] {
    return [this.own(), ...this.state.members.statuses<ReplicaStatus>()];
  }

  /** What `status` leaves out stays as it was. */
  reportConfig(status: ConfigStatus): void {
    this.config = { ...this.config, ...status };
    void this.state.members.heartbeat();
  }

  /** How each replica finds the server, this one first. */
  viewsOf(server: string) {
    const others = this.otherViews().map(({ replica, servers }) => ({ replica, ...(servers.get(server) ?? UNKNOWN) }));
    if (others.some(({ problem }) => problem)) void this.viewed.publish(server);
    const own = this.registry.get(server);
    return [{ replica: NAME, ...(own ? viewOf(own) : UNKNOWN) }, ...others];
  }

  /** A list asks about every server in turn, so the statuses are parsed and indexed once for all of them. */
  private otherViews(): IndexedStatus[] {
    if (!this.indexed) setImmediate(() => (this.indexed = undefined));
    this.indexed ??= this.state.members
      .statuses<ReplicaStatus>()
      .map(({ replica, servers }) => ({ replica, servers: new Map(servers.map(({ name, ...view }) => [name, view])) }));
    return this.indexed;
  }

  private own(): ReplicaStatus {
    return {
      replica: NAME,
      version: GATEWAY_INFO.version,
      servers: this.registry.servers().map((server) => ({ name: server.name, ...viewOf(server) })),
      troubles: replicaTroubles(this.config, this.state.store),
    };
  }
}

function viewOf(server: Server): ServerView {
  return { health: server.health.state, ...currentFailure(server) };
}
