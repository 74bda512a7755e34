import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, onTestFailed, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { isNamed } from './chat.js';
import { DEPLOYMENTS, startServers } from './deployments.js';
import { startModel } from './model.js';
import { startPerson } from './person.js';
import { Workstation } from './workstation.js';

const linkIn = (text) => /https?:\/\/127\.0\.0\.1[\w:/?=.-]*[\w-]/.exec(text)?.[0];

/**
 * What every host must be able to do, in order and in one conversation, on each deployment. `setUp` configures the
 * host, and gives `signIn` and `chat`. Options say where a host differs:
 * - `tokenSeconds`: the shortest access tokens that it works with.
 * - `path`, `deployments`, `outageSeconds`: where it connects, and how long the gateway is down in its restart.
 * - `rolling`: the replicas restart one after the other.
 * - `acceptsForms`: it answers forms and opens links itself. Any other host's model is told a link to pass on.
 * - `listsOnce`, `reconnectsByHand`: it needs a new chat after a list changes, or after a restart.
 */
export function describeHost(name, setUp, options = {}) {
  const { tokenSeconds = 10, outageSeconds = 10, path = '/mcp', deployments = Object.keys(DEPLOYMENTS) } = options;

  describe.each(deployments)(`${name}, through %s,`, (deployment) => {
    let wiki, gateway, workstation, person, host, chat;
    const events = (event) => gateway.audit.filter((line) => line.event === event);
    const offers = async (tool) => (await chat.tools()).some((offered) => isNamed(offered, tool));
    /** Some hosts quote the arguments in an error, so the server has to have seen them too. */
    const reaches = async (text) =>
      (await chat.call('wiki__echo', { text })).includes(text) && wiki.received('echo').at(-1).text.includes(text);
    const echoes = async (text) => expect(await reaches(text), text).toBe(true);
    /** A host shows its model a new list at the next turn. */
    const comesToOffer = (tool) =>
      expect.poll(() => echoes(`turn-${Date.now()}`).then(() => offers(tool)), { interval: 1000 }).toBe(true);
    const newChat = async () => {
      await chat.end();
      chat = await host.chat();
    };

    async function restart(downSeconds) {
      for (const replicas of options.rolling ? gateway.replicas.map((each) => [each]) : [gateway.replicas]) {
        await Promise.all(replicas.map((replica) => replica.kill('SIGTERM')));
        await sleep(downSeconds * 1000);
        await Promise.all(replicas.map((replica) => replica.start()));
      }
      if (options.reconnectsByHand) await newChat();
      // Over HTTP+SSE no call can be made until the host has reopened its stream.
      if (path === '/sse') await expect.poll(() => reaches(`back-${Date.now()}`), { interval: 2000 }).toBe(true);
    }

    beforeAll(async () => {
      const [servers, model, personAt] = await Promise.all([startServers(), startModel(), startPerson()]);
      wiki = servers.wiki;
      // With no internet, the gateway cannot fetch the documents by which Claude Code and Codex name themselves.
      const auth = { clientMetadataDocuments: false, lifetimes: { accessToken: `${tokenSeconds}s` } };
      gateway = await DEPLOYMENTS[deployment]({ ...servers.config, auth });
      workstation = new Workstation(gateway.caFile);
      person = personAt(gateway);
      host = await setUp({
        workstation,
        url: gateway.url + path,
        model,
        person,
        transport: path === '/sse' ? 'sse' : 'http',
      });
    });
    afterAll(stopAll);

    /** A failure shows what both sides said. */
    const scenario = (title, run) =>
      test(title, async () => {
        onTestFailed(() => {
          const brief = ({ msg, event, method, name, status, outcome, error, reason }) =>
            [msg, event, method, name, status, outcome, error, reason].filter(Boolean).join(' ');
          console.error(`${workstation.output.slice(-3000)}\n${gateway.logs.slice(-25).map(brief).join('\n')}`);
        });
        await run();
      });

    scenario('signs in', async () => {
      await host.signIn();
      await expect.poll(() => events('token.issued')).not.toEqual([]);
    });

    scenario('lists', async () => {
      chat = await host.chat();
      for (const tool of ['wiki__echo', 'wiki__remove', 'crm__connect'])
        expect(await offers(tool), `${tool} in ${await chat.tools()}`).toBe(true);
    });

    scenario('calls', () => echoes('first-call'));

    scenario('refreshes its token', async () => {
      const issued = events('token.issued').length;
      // Later tokens have the usual length. With short ones, Gemini CLI corrupts its own token file by refreshing in
      // parallel, and any host that refreshes during the outage may sign out.
      if (outageSeconds > 0 && tokenSeconds < 60) {
        for (const replica of gateway.replicas) {
          replica.writeConfig({ ...replica.config, auth: { ...replica.config.auth, lifetimes: {} } });
        }
        await restart(0);
      }
      await sleep(tokenSeconds * 1200);
      await echoes('after-expiry');
      await expect.poll(() => events('token.issued').length).toBeGreaterThan(issued);
      expect(events('grant.created')).toHaveLength(1);
    });

    scenario('meets a confirm rule', async () => {
      const remove = () => chat.call('wiki__remove', { text: 'page' });
      if (!options.acceptsForms) {
        const refusal = await remove();
        expect([linkIn(refusal), wiki.received('remove')], refusal).toEqual([expect.any(String), []]);
        expect(await person.visit(linkIn(refusal))).toContain('Approved');
      }
      expect(await remove()).toContain('Removed.');
      await expect.poll(() => events('call').filter(({ decision }) => decision === 'confirmed')).toHaveLength(1);
    });

    scenario('connects an account', async () => {
      const answer = chat.call('crm__connect');
      const link = options.acceptsForms ? await workstation.openedUrl() : linkIn(await answer);
      expect(link ?? (await answer)).toMatch(/^http/);
      expect(await person.visit(link)).toContain('crm is connected');
      await answer;
      if (options.listsOnce) await newChat();
      await comesToOffer('crm__whoami');
      expect(await chat.call('crm__whoami')).toContain('account-a');
    });

    scenario('lives through a restart', async () => {
      wiki.tools.push({ ...wiki.tools[0], name: 'added' });
      await restart(outageSeconds);
      await echoes('after-restart');
      if (!options.listsOnce) await comesToOffer('wiki__added');
      expect(await chat.call('crm__whoami')).toContain('account-a');
      expect(events('grant.created')).toHaveLength(1);
      await chat.end();
    });
  });
}
