import { shownName } from '../../catalog/shaping/names.ts';
import type { GroupEntry } from '../../config/schema/servers.ts';
import { glob } from '../../policy/glob.ts';
import type { Registry } from '../../upstream/registry.ts';
import type { Server } from '../../upstream/server.ts';
import { exposeName } from './names.ts';

/** What one URL under `/mcp` serves. */
export interface Endpoint {
  /** In the order in which they are listed. */
  readonly servers: ReadonlyMap<string, Server>;
  /** Present on `/mcp/<server>`, where names are not changed. */
  readonly singleServer: Server | undefined;
  /** Present when the endpoint offers only some tools. It takes the server's own name for the tool. */
  readonly offersTool: ((server: string, tool: string) => boolean) | undefined;
  readonly search: boolean;
  /** Differs when what the endpoint serves does. */
  readonly signature: string;
}

export class Endpoints {
  private byName = new Map<string, Endpoint>();
  private readonly listeners = new Set<() => void>();

  constructor(
    private readonly registry: Registry,
    private groups: Record<string, GroupEntry>,
  ) {
    registry.onChange(() => this.build());
    this.build();
  }

  get(name: string): Endpoint | undefined {
    return this.byName.get(name);
  }

  names(): string[] {
    return [...this.byName.keys()].filter((name) => name !== '');
  }

  isGroup(name: string): boolean {
    return Object.hasOwn(this.groups, name);
  }

  setGroups(groups: Record<string, GroupEntry>): void {
    this.groups = groups;
    this.build();
  }

  onChange(listener: () => void): void {
    this.listeners.add(listener);
  }

  private build(): void {
    const { registry } = this;
    const all = registry.servers();
    this.byName = new Map([['', endpointOf(all)]]);
    for (const server of all) this.byName.set(server.name, { ...endpointOf([server]), singleServer: server });
    for (const [name, group] of Object.entries(this.groups)) {
      const members = group.servers.flatMap((member) => registry.get(member) ?? []);
      this.byName.set(name, endpointOf(members, group));
    }
    for (const listener of this.listeners) listener();
  }
}

function endpointOf(servers: readonly Server[], group?: GroupEntry): Endpoint {
  const matches = group?.tools && glob(group.tools);
  const byName = new Map(servers.map((server) => [server.name, server]));
  // A renamed tool stays in a group that chose it by either name.
  const namesOf = (server: string, tool: string) => [tool, shownName((byName.get(server) as Server).entry, tool)];
  return {
    servers: byName,
    singleServer: undefined,
    offersTool: matches && ((server, tool) => namesOf(server, tool).some((name) => matches(exposeName(server, name)))),
    search: group?.search ?? false,
    signature: JSON.stringify([servers.map((server) => server.id), group]),
  };
}
