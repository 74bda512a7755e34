import http from 'node:http';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { Outbound } from '../../src/net/outbound.ts';
import { destinationOf } from '../../src/oauth-server/clients/client.ts';
import { ClientRegistry } from '../../src/oauth-server/clients/client-registry.ts';
import { isDocumentUrl, MetadataDocuments } from '../../src/oauth-server/clients/metadata-documents.ts';
import { register } from '../../src/oauth-server/clients/registration.ts';
import { stopAll } from '../support/cleanup.js';
import { listen } from '../support/ports.js';

const resolve = vi.fn(async () => [{ address: '127.0.0.1', family: 4 }]);
const outbound = new Outbound({ connect: 5000 }, {}, resolve);
let site, connections, answer;

beforeAll(async () => {
  const server = http.createServer((request, response) => answer(response, request));
  site = await listen(server.on('connection', () => connections++));
});
afterEach(() => vi.restoreAllMocks());
afterAll(() => outbound.close().then(stopAll));

test.for(['client.example', '127.0.0.1'])('a metadata URL at %s, which is private, is never dialled', async (host) => {
  connections = 0;
  await expect(
    new ClientRegistry({ clients: {} }, outbound).find(`https://${host}:${site.port}/client.json`),
  ).rejects.toMatchObject({
    error: 'invalid_client',
    error_description: "The client's metadata document is not at a public address.",
  });
  expect(connections).toBe(0);
});

test('a metadata URL that redirects is not followed', async () => {
  const paths = [];
  answer = (response, { url }) => paths.push(url) && response.writeHead(302, { location: '/internal' }).end();
  const found = new MetadataDocuments(() => outbound.fetch).find(`${site.origin}/client.json`);
  await expect(found).rejects.toMatchObject({ error: 'invalid_client' });
  expect(paths).toEqual(['/client.json']);
});

test('a document is kept for its max-age and through an outage, and a refusal is not kept at all', async () => {
  const url = `${site.origin}/client.json`;
  const documents = new MetadataDocuments(() => outbound.fetch);
  const now = performance.now.bind(performance);
  async function findAfter(seconds, status) {
    const body = JSON.stringify({ client_id: url, client_name: `At ${seconds}`, redirect_uris: [] });
    answer = (response) => response.writeHead(status, { 'cache-control': 'public, max-age=600' }).end(body);
    vi.spyOn(performance, 'now').mockImplementation(() => now() + seconds * 1000);
    // The cache reads the clock once a millisecond.
    await new Promise((done) => setTimeout(done, 5));
    return (await documents.find(url)).name;
  }
  await expect(findAfter(0, 503)).rejects.toMatchObject({ kind: 'unavailable' });
  expect([await findAfter(0, 200), await findAfter(300, 200), await findAfter(700, 503)]).toEqual([
    'At 0',
    'At 0',
    'At 0',
  ]);
  await expect(findAfter(701, 404)).rejects.toMatchObject({ error: 'invalid_client' });
  expect(await findAfter(702, 200)).toBe('At 702');
});

test('with only metadata URLs allowed, no other is looked up and no registered client is admitted', async () => {
  const allowClients = { metadataUrls: ['https://client.example/hosts/*'], redirectHosts: [] };
  const clients = new ClientRegistry({ clients: {}, allowClients }, outbound);
  resolve.mockClear();
  const registered = register({ redirect_uris: ['http://localhost/callback'] }).client_id;
  for (const id of ['https://client.example/uploads/a.json', 'https://client.example/hosts/../a.json', registered]) {
    await expect(clients.find(id)).rejects.toMatchObject({
      error_description: expect.stringContaining('allowClients'),
    });
  }
  expect(resolve).not.toHaveBeenCalled();
});

test('an id that was made by hand is checked like a registration', async () => {
  const id = (uri, ...hash) =>
    `dcr.${Buffer.from(JSON.stringify(['nonce', 'Host', [uri], ...hash])).toString('base64url')}`;
  const clients = new ClientRegistry({ clients: {} }, outbound);
  expect(await clients.find(id('https://app.example/cb'))).toMatchObject({ name: 'Host', public: true });
  for (const bad of [id('javascript:alert(1)'), id('https://app.example/cb', 'é'.repeat(43))]) {
    await expect(clients.find(bad)).rejects.toMatchObject({ error: 'invalid_client' });
  }
});

test.for([
  'http://a.example/c',
  'https://a.example',
  'https://a.example/',
  'https://u@a.example/c',
  'https://a.example/c#f',
])('%s is not a metadata URL', (id) => expect(isDocumentUrl(id)).toBe(false));

test.for([
  ['https://app.example/cb', 'web'],
  ['http://[::1]:8000/cb', 'loopback'],
  ['com.example.app:/cb', 'app'],
  ['http://localhost.stranger.example/cb', undefined],
  ['https://app.example@stranger.example/cb', undefined],
  ['https://app.example/cb#', undefined],
  ['java\nscript:alert(1)', undefined],
  ['DATA:text/html,x', undefined],
])('the redirect URI %j leads to %s', ([uri, destination]) => expect(destinationOf(uri)).toBe(destination));
