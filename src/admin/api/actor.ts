import type { FastifyRequest } from 'fastify';
import type { Caller } from '../../protocol/call.ts';
import type { Role } from '../schemas/route-schema.ts';

const MAX_FORWARDED_LENGTH = 256;

/** Who sent a request to the API: a signed-in person, or the holder of the admin token. */
export class Actor {
  constructor(
    private readonly request: FastifyRequest,
    readonly roles: readonly Role[],
    /** Absent for the admin token. */
    readonly person?: Caller,
    /** The names of the servers that the person owns. */
    readonly owned: readonly string[] = [],
  ) {}

  /** The only servers that they may learn of, or `undefined` for all, including those that were removed. */
  get onlyServers(): readonly string[] | undefined {
    return this.is('admin') || this.is('auditor') ? undefined : this.owned;
  }

  /** The fields that name them in the audit record of a change. They can write any header, so `address` is the peer's. */
  get audit() {
    const { socket, headers } = this.request;
    const { person } = this;
    return {
      by: person && { issuer: person.issuer, subject: person.subject, email: person.email },
      address: socket.remoteAddress,
      forwardedFor: headers['x-forwarded-for']?.toString().slice(-MAX_FORWARDED_LENGTH),
    };
  }

  is(role: Role): boolean {
    return this.roles.includes(role);
  }

  sees(server: string): boolean {
    return this.onlyServers?.includes(server) ?? true;
  }
}
