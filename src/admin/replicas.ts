import { hostname } from 'node:os';
import type { Topic } from '../cluster/bus.ts';
import { GATEWAY_INFO } from '../protocol/versions.ts';
import type { State } from '../state/state.ts';
import type { Registry } from '../upstream/registry.ts';
import { type ConfigStatus, replicaTroubles } from './replica-troubles.ts';
import type { Health } from './schemas/servers.ts';
import type { Trouble } from './schemas/troubles.ts';
import { currentFailure, type Failure } from './servers/failure.ts';
import type { ServerProbe } from './servers/server-probe.ts';

const NAME = `${hostname()}:${process.pid}`;

interface ReplicaStatus {
  readonly replica: string;
  readonly version: string;
  readonly troubles?: Trouble[];
  readonly servers: ({ name: string; health: Health } & Partial<Failure>)[];
}

/** Who else runs, and how each finds the servers: a route or a certificate can be broken for one replica alone. */
export class Replicas {
  /** The name of a server that an admin is looking at. */
  private readonly viewed: Topic<string>;
  private config: ConfigStatus = {};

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
      const server = registry.servers().find((each) => each.name === name);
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

  /** How each replica finds the server. */
  viewsOf(server: string) {
    void this.viewed.publish(server);
    return this.all().map(({ replica, servers }) => {
      const seen = servers.find(({ name }) => name === server);
      return { replica, health: seen?.health ?? 'unknown', problem: seen?.problem, fix: seen?.fix };
    });
  }

  private own(): ReplicaStatus {
    const servers = this.registry
      .servers()
      .map((server) => ({ name: server.name, health: server.health.state, ...currentFailure(server) }));
    return {
      replica: NAME,
      version: GATEWAY_INFO.version,
      servers,
      troubles: replicaTroubles(this.config, this.state.store),
    };
  }
}
