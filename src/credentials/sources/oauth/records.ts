import { z } from 'zod';
import type { IssuerMetadata } from '../../../net/discovery.ts';
import { accountRecord, type ConnectionKind } from '../../connect/connections.ts';

/** The gateway's client at an issuer. The secret of a configured client stays in the config. */
export const clientRecord = z.object({
  id: z.string(),
  secret: z.string().optional(),
  authentication: z.enum(['basic', 'post', 'none']).optional(),
});

/** Where to ask for tokens, and what for. It is stored, so that the server has no say in where a refresh goes. */
const request = z.object({
  metadata: z.looseObject({ issuer: z.string() }) as z.ZodType<IssuerMetadata>,
  client: clientRecord,
  resource: z.string().optional(),
  /** What was asked for, which is what a step-up adds to. */
  scopes: z.array(z.string()),
});

/** A person has gone to the issuer. Each has at most one attempt at each server. */
export const attemptRecord = request.extend({ state: z.string(), verifier: z.string() });

/** One person's account at one server. */
export const connectionRecord = request.extend({
  ...accountRecord.shape,
  accessToken: z.string(),
  refreshToken: z.string().optional(),
  lifetime: z.object({ renewAt: z.number(), expiresAt: z.number() }).optional(),
});

export type Attempt = z.output<typeof attemptRecord>;
export type Connection = z.output<typeof connectionRecord>;

export const OAUTH_CONNECTIONS: ConnectionKind<Connection> = {
  prefix: 'connection:',
  schema: connectionRecord,
  describe: ({ metadata, scopes, grantedScopes = scopes }) => ({
    serverIssuer: metadata.issuer,
    scopes: grantedScopes,
  }),
};
