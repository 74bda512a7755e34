import { skillText, startSkillsServer } from '../../support/extension-server.js';
import { startMockServer, textResult, tool } from '../../support/mock-server.js';
import { startTeam } from '../admin/team.js';
import { protect, startServerIssuer } from '../credentials/server-issuer.js';

export const MARKUP = '<img src=x onerror=alert(1)>';

const described = (name, description, rest) => tool(name, { description, ...rest });
const readOnly = { annotations: { readOnlyHint: true } };

const newOrder = {
  type: 'object',
  required: ['customer'],
  properties: {
    customer: { type: 'string', description: "The customer's number or name." },
    quantity: { type: 'integer', default: 1 },
    shipping: { $ref: '#/$defs/Shipping' },
    gift: { anyOf: [{ type: 'boolean' }, { type: 'null' }], default: null },
    tags: { type: 'array', items: { type: 'string' } },
  },
  $defs: { Shipping: { type: 'string', enum: ['standard', 'express'] } },
};

/** A small company's gateway. Only `platform` sees the server `payroll`, the tool `wipe` and the skill `salaries`. */
export async function startSetting(config = {}) {
  const orders = await startMockServer({
    tools: [
      described('find_orders', 'Finds orders by customer, date or status.', readOnly),
      described('create_order', 'Places a new order for a customer.', { inputSchema: newOrder }),
      described('cancel_order', 'Cancels an order that has not shipped.'),
      described('refund', 'Pays an order back to its customer.'),
      described('wipe', 'Deletes every order.'),
    ],
    on: { create_order: ({ text }) => textResult(/"arguments":(\{.*?\})/s.exec(text)[1]) },
  });
  const wiki = await startMockServer({
    tools: [
      described('search', 'Searches the pages of the wiki.', readOnly),
      described(`odd${MARKUP}`, `About ${MARKUP}`, {
        title: MARKUP,
        inputSchema: { type: 'object', properties: { [MARKUP]: { type: 'string', description: MARKUP } } },
      }),
    ],
  });
  const crm = await startMockServer({
    on: {
      whoami: ({ headers }) => textResult(`account ${headers['x-account']}`),
      'tools/list': ({ headers }) => ({
        tools: [described('whoami', `For ${headers['x-account']}`)],
        ttlMs: 600_000,
      }),
    },
  });
  const handbook = await startSkillsServer({
    'expenses/SKILL.md': skillText('expenses'),
    'travel/SKILL.md': skillText('travel'),
    'salaries/SKILL.md': skillText('salaries'),
  });
  const crmIssuer = await startServerIssuer();
  const guarded = await protect(crm.url, crmIssuer);
  const outsider = "!('platform' in claims.groups)";
  const team = await startTeam({
    auth: { signInLimit: 100_000 },
    ...config,
    mcpServers: {
      orders: { url: orders.url },
      wiki: { url: wiki.url },
      crm: { url: guarded.url, auth: { type: 'oauth', allowPrivate: true } },
      handbook: { url: handbook.url },
      tracker: { url: crm.url, headers: { 'x-account': '${personal:key}' }, personal: { key: { label: 'API key' } } },
      payroll: { url: orders.url },
      ...config.mcpServers,
    },
    groups: { sales: { servers: ['orders', 'crm', 'payroll'] }, finance: { servers: ['payroll'] } },
    rules: [
      ...(config.rules ?? []),
      { server: 'payroll', when: outsider, action: 'deny' },
      { server: 'handbook', skill: 'salaries', when: outsider, action: 'deny' },
      { server: 'orders', tool: 'wipe', when: outsider, action: 'deny' },
      { server: 'orders', tool: 'find_orders', when: 'has(args.everything)', action: 'deny' },
      { server: 'orders', tool: 'cancel_order', action: 'confirm' },
      { server: 'orders', tool: 'refund', action: 'confirm', approvers: { groups: ['security'] } },
      { action: 'allow' },
    ],
  });
  return { ...team, orders, crmIssuer };
}
