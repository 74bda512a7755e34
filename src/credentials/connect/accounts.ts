import type { Caller } from '../../protocol/call.ts';
import type { UpstreamContext } from '../../upstream/upstream.ts';
import type { Credential, Source } from '../source.ts';
import type { Account, Connections } from './connections.ts';

/** Why a call cannot go on. */
export interface Need {
  /** The id of the connection that the server refused, if there is one. */
  readonly replaces?: string | undefined;
  /** The scopes that the server asked for, in a step-up. */
  readonly scopes?: readonly string[] | undefined;
}

/** People's own accounts at one server, by their callers' keys: OAuth tokens, or values that they entered. */
export abstract class Accounts<Stored extends Account = Account> implements Source {
  readonly shows = 'account';
  readonly close: () => void;
  private readonly listeners: ((caller: string, current: string | undefined) => void)[] = [];

  constructor(
    /** Names the server by where it is. What is stored under it is never sent anywhere else. */
    readonly binding: string,
    protected readonly connections: Connections<Stored>,
    protected readonly context: UpstreamContext,
  ) {
    this.close = connections.onChange((key, current) => {
      const [changed, caller = ''] = key.split(':');
      if (changed === binding) for (const listener of this.listeners) listener(caller, current);
    });
  }

  get server(): string {
    return this.context.name;
  }

  /** `current` is the id of the caller's new connection, and absent when they have disconnected. */
  onChange(listener: (caller: string, current: string | undefined) => void): void {
    this.listeners.push(listener);
  }

  keyOf(caller: Caller): string {
    return caller.key;
  }

  abstract obtain(caller: Caller, refused?: string): Promise<Credential>;

  abstract read(caller: string): Promise<Account | undefined>;

  abstract disconnect(caller: string): Promise<void>;

  /** What the person is asked to do. */
  abstract wording(need: Need): string;

  protected nameOf(caller: string): string {
    return `${this.binding}:${caller}`;
  }
}
