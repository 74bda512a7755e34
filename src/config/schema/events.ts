import { z } from 'zod';
import { httpUrl } from './units.ts';

export const events = z.strictObject({
  webhooks: z
    .boolean()
    .default(true)
    .describe('Relays webhooks from servers to hosts. Turn it off if servers cannot reach `publicUrl`.'),
  callbackOrigins: z
    .array(httpUrl)
    .default([])
    .describe("Origins that hosts' callback URLs may have, besides public HTTPS ones."),
});
