import { enter, signIn } from '../../test/e2e/credentials/people.js';
import { startProvider } from '../../test/support/provider.js';
import { load } from '../load.js';

export default async function shaping(rig, compare) {
  const [{ url }, provider] = await Promise.all([rig.fixedServer(), startProvider()]);
  provider.people['user-a'] = { groups: ['staff'] };
  const fixing = (owner) => ({ url, tools: { small: { name: 'find', arguments: { owner } } } });
  const portico = await rig.portico({
    auth: { login: { ...provider.login, allow: { everyone: true } }, lifetimes: { accessToken: '1h' } },
    mcpServers: {
      plain: { url },
      personal: { url, headers: { 'x-api-key': '${personal:key}' } },
      fixed: fixing({ value: 'acme' }),
      computed: fixing({ from: 'claims.email' }),
    },
  });
  const person = await signIn(portico, 'user-a');
  await enter(person, 'personal', { key: 'a-key-for-the-benchmark' });
  rig.token = person.token;

  const against = 'A plain call';
  const row = (name, server, tool) => load(name, portico, rig.call(portico.endpoint(server), tool), { against });
  await compare('Personal values and overrides', [
    load(against, portico, rig.call(portico.endpoint('plain'))),
    row('With a personal value', 'personal'),
    row('With a rename and a fixed argument', 'fixed', 'find'),
    row('The same, with the argument `from` a claim', 'computed', 'find'),
  ]);
}
