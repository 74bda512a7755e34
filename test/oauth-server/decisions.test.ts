import { expect, test } from 'vitest';
import { auth } from '../../src/config/schema/auth.ts';
import { identityOf } from '../../src/oauth-server/login/identity.ts';
import { grantable, unguardedScopes } from '../../src/oauth-server/scopes.ts';
import { html } from '../../src/pages/html.ts';

const issuer = 'https://login.example.com';
const login = { issuer, clientId: 'portico', allow: { everyone: true } };

test('values are text in a page, and templates nest', () => {
  const { markup } = html`<p title="${`"'`}">${['<&>', html`<br>`, false, undefined, 0, '\u202e']}</p>`;
  expect(markup).toBe('<p title="&quot;&#39;">&lt;&amp;&gt;<br>0\ufffd</p>');
});

test.for([
  ['Cognito', { 'cognito:groups': ['a'] }, {}, { groups: ['a'] }],
  ['Keycloak', { realm_access: { roles: ['a'] } }, {}, { roles: ['a'] }],
  [
    'a path',
    { resource_access: { portico: { roles: ['a'] } } },
    { rolesClaim: 'resource_access.portico.roles' },
    { roles: ['a'] },
  ],
  ['Auth0', { 'https://example.com/roles': ['a'] }, { rolesClaim: 'https://example.com/roles' }, { roles: ['a'] }],
])('groups and roles are read from %s', ([, claims, settings, expected]) => {
  expect(identityOf({ sub: 'user-a', ...claims }, { issuer, ...settings }).claims).toMatchObject(expected);
});

test('an unverified address does not reach a token as a chosen claim', () => {
  const { email, claims } = identityOf({ sub: 'user-a', email: 'user-b@example.com' }, { issuer, claims: ['email'] });
  expect([email, claims.email]).toEqual([undefined, undefined]);
});

test('with `grants`, a scope goes only to the people and clients that an entry names', () => {
  const settings = auth.parse({
    scopes: ['mcp', 'staff'],
    grants: [
      { scopes: ['crm', 'staff'], groups: ['sales'] },
      { scopes: ['deploy'], groups: ['sales'], clients: ['desk'] },
      { scopes: ['wiki'] },
      { scopes: ['nobody'], groups: [] },
    ],
  });
  const wanted = ['mcp', 'staff', 'crm', 'deploy', 'wiki', 'nobody', 'unlisted'];
  const granted = (groups, id) => grantable(wanted, { claims: { groups } }, { id }, settings);
  expect(granted([], 'desk')).toEqual(['mcp', 'wiki']);
  expect(granted(['sales'], 'other')).toEqual(['mcp', 'staff', 'crm', 'wiki']);
  expect(granted(['sales'], 'desk')).toEqual(['mcp', 'staff', 'crm', 'deploy', 'wiki']);
});

test('a scope that is all that a rule asks for is reported, until `grants` says who gets it', () => {
  const rules = [{ scopes: ['mcp', 'admin'] }, { scopes: ['crm'], when: "'sales' in claims.groups" }, {}];
  const unguarded = (more) => unguardedScopes({ rules, auth: auth.parse({ login, scopes: ['mcp'], ...more }) });
  expect([unguarded({}), unguarded({ grants: [] })]).toEqual([['admin'], []]);
});

test.for([
  ['https://login.microsoftonline.com/a-tenant/v2.0', 'entra'],
  ['https://accounts.google.com', 'google'],
  ['https://github.com', 'github'],
  ['https://github.com.example.com', 'openid'],
])('%s is known as %s', ([issuer, type]) => expect(auth.parse({ login: { ...login, issuer } }).login.type).toBe(type));

test.for([
  [{ login: { ...login, allow: { domains: [] } } }, 'everyone: true'],
  [{ login: { ...login, issuer: 'https://login.microsoftonline.com/common/v2.0' } }, 'must name one tenant'],
  [{ login: { ...login, claims: ['scp'] } }, 'sets itself'],
  [{ clients: { ci: { machine: true } } }, 'a machine needs'],
  [{ clients: { desk: { redirectUris: ['http://desk.example.com/cb'] } } }, 'must use https://'],
  [{ allowClients: { metadataUrls: ['https://claude.ai*'] } }, 'end in /*'],
])('unsafe settings are refused (%#)', ([settings, message]) => {
  expect(auth.safeParse(settings).error.issues[0].message).toContain(message);
});
