import cookie from '@fastify/cookie';
import Fastify from 'fastify';
import { createAuth } from '../../src/auth/auth.ts';
import { configSchema } from '../../src/config/schema/config.ts';
import { Outbound } from '../../src/net/outbound.ts';
import { UNCOMPILED } from '../../src/net/uncompiled.ts';
import { SignIn } from '../../src/oauth-server/sign-in.ts';
import { html } from '../../src/pages/html.ts';
import { sendPage, servePages } from '../../src/pages/page.ts';
import { openState } from '../../src/state/state.ts';
import { Telemetry } from '../../src/telemetry/telemetry.ts';
import { stoppable, tempFolder } from './cleanup.js';
import { freePort } from './ports.js';

/**
 * The authorization server in this process, which is far quicker to start than a gateway, and one page for a signed-in
 * person. With `scattered`, each request counts as another address's.
 */
export async function startSignIn(settings, { scattered = false } = {}) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const config = configSchema.parse({ mcpServers: {}, publicUrl: url, stateDir: tempFolder().path, ...settings });
  const telemetry = new Telemetry(config, 2);
  telemetry.audit.event = () => {};
  const parts = {
    config,
    telemetry,
    state: await openState(config, telemetry),
    outbound: new Outbound(config.bounds, {}),
  };
  const auth = await createAuth(parts);
  const signIn = new SignIn({ ...parts, auth });
  const app = Fastify({ ...UNCOMPILED, trustProxy: true });
  let requests = 0;
  app.addHook('onRequest', async ({ headers }) => {
    if (scattered) headers['x-forwarded-for'] = `192.0.2.${++requests % 256}`;
  });
  app.register(cookie);
  app.register(signIn.routes);
  app.register(async (pages) => {
    servePages(pages, telemetry.log);
    pages.all('/account/me', async (request, reply) => {
      const person = signIn.person(request, reply);
      return person
        ? sendPage(reply, { title: person.key, body: html`<input name="csrf" value="${person.csrf}">` })
        : reply;
    });
  });
  await app.listen({ host: '127.0.0.1', port });
  stoppable(async () => {
    await app.close();
    auth.close();
    await Promise.all([parts.outbound.close(), parts.state.close()]);
  });
  const callerOf = ({ access_token }) => auth.authenticate(`Bearer ${access_token}`, '', '127.0.0.1');
  return { ...parts, url, auth, signIn, callerOf };
}
