import type { FastifyPluginAsync } from 'fastify';
import type { WebhookRelay } from '../../gateway/extensions/events/webhooks/relay.ts';
import { WEBHOOK_PATH } from '../../gateway/extensions/events/webhooks/webhooks.ts';

/** The Events extension's limit on a webhook's body. */
const MAX_BODY_BYTES = 256 * 1024;

/** Where servers send webhooks. They have no token: the relay checks the signature, which covers the exact bytes. */
export function webhookRoute(relay: WebhookRelay): FastifyPluginAsync {
  return async (app) => {
    app.removeAllContentTypeParsers();
    app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
    app.post<{ Params: { subscription: string }; Body: Buffer | undefined }>(
      `${WEBHOOK_PATH}/:subscription`,
      { bodyLimit: MAX_BODY_BYTES, schema: { hide: true } },
      async ({ params, headers, body = Buffer.alloc(0), ip }, reply) => {
        const header = (name: string) => String(headers[`webhook-${name}`] ?? '');
        const signed = { id: header('id'), timestamp: header('timestamp'), signature: header('signature'), body };
        const receipt = await relay.receive({ ...signed, subscription: params.subscription, address: ip });
        return reply.code(receipt.status).send(receipt.body);
      },
    );
  };
}
