import { readFileSync } from 'node:fs';
import { Server } from 'node:tls';
import type { FastifyInstance } from 'fastify';
import type { Config } from '../../config/schema/config.ts';
import { reasonOf } from '../../telemetry/error-summary.ts';

/** Serves new connections with what the files of `listen.tls` hold now. Returns the problem, if there is one. */
export function renewCertificate({ server }: FastifyInstance, { listen: { tls } }: Config): string | undefined {
  if (!tls || !(server instanceof Server)) return undefined;
  try {
    server.setSecureContext({ cert: readFileSync(tls.cert), key: readFileSync(tls.key) });
    return undefined;
  } catch (error) {
    return `listen.tls cannot be used: ${reasonOf(error)}`;
  }
}
