import { afterAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startMockServer } from '../support/mock-server.js';

afterAll(stopAll);

test('a server from the admin API is not served under a rule that misnames its tool', async () => {
  const { url } = await startMockServer();
  const denying = (tool) => ({
    rules: [
      { tool, action: 'deny' },
      { server: '*', action: 'allow' },
    ],
  });
  const gateway = await startGateway(denying('crm__echo'));
  const put = (name) => gateway.admin(`/api/servers/${name}`, { method: 'PUT', body: { url } });

  const refused = await put('crm');
  expect([refused.status, refused.json.error]).toEqual([400, expect.stringContaining('server: "crm", tool: "echo"')]);
  expect([(await put('My_Wiki')).status, (await gateway.admin('/api/servers/My_Wiki')).status]).toEqual([201, 200]);

  gateway.writeConfig(denying('my-wiki__echo'));
  await expect.poll(async () => (await (await gateway.host('my-wiki')).call('echo')).status).toBe(404);
});
