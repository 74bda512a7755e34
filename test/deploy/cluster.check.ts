// A real API server with no node: it admits and stores the chart's objects, and runs no pod.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeCertificates } from '../support/certificates.js';
import { stopAll, tempFolder } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { send } from '../support/http.js';
import { freePort } from '../support/ports.js';
import { SETUPS } from './support/chart.js';
import { answers, run, start } from './support/programs.js';

/** The kinds that need an operator's definitions. */
const BUILT_IN_ONLY = ['--set', 'httpRoute.enabled=false,serviceMonitor.enabled=false,prometheusRule.enabled=false'];
let api, helm, issuer, caFile;

const flags = (settings) => Object.entries(settings).map(([name, value]) => `--${name}=${value}`);

beforeAll(async () => {
  const folder = tempFolder().path;
  const file = (name, text) => {
    writeFileSync(join(folder, name), text, { mode: 0o600 });
    return join(folder, name);
  };
  const [etcd, peers] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const etcdFlags = flags({
    'data-dir': join(folder, 'etcd'),
    'listen-client-urls': etcd,
    'advertise-client-urls': etcd,
    'listen-peer-urls': peers,
    'initial-advertise-peer-urls': peers,
    'initial-cluster': `default=${peers}`,
  });
  await start(['etcd', ...etcdFlags], answers(`${etcd}/health`), { killSignal: 'SIGKILL' });

  const { ca, server: tls } = await makeCertificates();
  const [token, port] = [randomUUID(), await freePort()];
  const server = `https://127.0.0.1:${port}`;
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signingKey = file('signing.key', privateKey.export({ type: 'sec1', format: 'pem' }));
  const serverFlags = flags({
    'etcd-servers': etcd,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'secure-port': port,
    'tls-cert-file': tls.files.cert,
    'tls-private-key-file': tls.files.key,
    'token-auth-file': file('tokens.csv', `${token},admin,1,system:masters\n`),
    'authorization-mode': 'RBAC',
    'service-account-issuer': server,
    'service-account-key-file': signingKey,
    'service-account-signing-key-file': signingKey,
    'service-cluster-ip-range': '10.96.0.0/24',
    'disable-admission-plugins': 'ServiceAccount',
  });
  const access = { ca: ca.cert, headers: { authorization: `Bearer ${token}` } };
  await start(['kube-apiserver', ...serverFlags], answers(`${server}/readyz`, access), { killSignal: 'SIGKILL' });

  [issuer, caFile] = [server, ca.files.cert];
  api = (path, body) => send(server + path, { ...access, body });
  const kubeconfig = {
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority': ca.files.cert } }],
    users: [{ name: 'test', user: { token } }],
  };
  const env = { PATH: process.env.PATH, HOME: folder, KUBECONFIG: file('kubeconfig', JSON.stringify(kubeconfig)) };
  helm = (namespace, ...args) => run(['helm', '--namespace', namespace, ...args], { env });
});
afterAll(stopAll);

async function restrictedNamespace(name) {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  expect((await api('/api/v1/namespaces', { metadata: { name, labels } })).status).toBe(201);
}

test.each(Object.keys(SETUPS))('"%s" installs, and its pod meets the restricted standard', async (setup) => {
  await restrictedNamespace(setup);
  await helm(setup, 'install', 'portico', 'helm', ...SETUPS[setup], ...BUILT_IN_ONLY);

  const { spec } = (await api(`/apis/apps/v1/namespaces/${setup}/deployments/portico`)).json.spec.template;
  const admit = (pod) => api(`/api/v1/namespaces/${setup}/pods?dryRun=All`, { metadata: { name: 'pod' }, spec: pod });
  expect((await admit(spec)).json).toMatchObject({ kind: 'Pod' });
  expect((await admit({ ...spec, securityContext: {} })).json.message).toContain('violates PodSecurity');
});

test('the generated secret and the volume outlast an upgrade, a rollback and a reinstall', async () => {
  const secret = async () => (await api('/api/v1/namespaces/kept/secrets/portico')).json.data;
  const claim = async () => (await api('/api/v1/namespaces/kept/persistentvolumeclaims/portico')).json.metadata;
  await restrictedNamespace('kept');
  await helm('kept', 'install', 'portico', 'helm');
  const [first, { uid }] = [await secret(), await claim()];
  expect(atob(first.PORTICO_SECRET)).toMatch(/^\w{48}$/);
  expect(first.PORTICO_ADMIN_TOKEN).not.toBe(first.PORTICO_SECRET);

  for (const step of [
    ['upgrade', 'portico', 'helm', '--set', 'config.log.level=debug'],
    ['rollback', 'portico'],
    ['uninstall', 'portico'],
    ['install', 'portico', 'helm'],
  ]) {
    await helm('kept', ...step);
    expect(await secret()).toEqual(first);
    const { uid: now, deletionTimestamp } = await claim();
    expect([now, deletionTimestamp]).toEqual([uid, undefined]);
  }
});

test('a release can move from embedded state to Redis', async () => {
  await restrictedNamespace('moving');
  await helm('moving', 'install', 'portico', 'helm');
  await helm('moving', 'upgrade', 'portico', 'helm', '--set', 'replicaCount=2,config.redis=redis://redis:6379');
  const { spec } = (await api('/apis/apps/v1/namespaces/moving/deployments/portico')).json;
  expect(spec).toMatchObject({ replicas: 2, strategy: { type: 'RollingUpdate' } });
});

test("a service account's token opens the gateway, by the recipe in docs/authorization.md", async () => {
  const rbac = { apiGroup: 'rbac.authorization.k8s.io' };
  await api('/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', {
    metadata: { name: 'issuer-discovery' },
    roleRef: { ...rbac, kind: 'ClusterRole', name: 'system:service-account-issuer-discovery' },
    subjects: [{ ...rbac, kind: 'Group', name: 'system:unauthenticated' }],
  });
  const accounts = '/api/v1/namespaces/default/serviceaccounts';
  await api(accounts, { metadata: { name: 'deployer' } });
  const issuers = [{ issuer, jwksUri: `${issuer}/openid/v1/jwks`, audience: ['portico'], machine: true }];
  const gateway = await startGateway({ auth: { issuers } }, { env: { NODE_EXTRA_CA_CERTS: caFile } });

  async function statusFor(audience) {
    const { token } = (await api(`${accounts}/deployer/token`, { spec: { audiences: [audience] } })).json.status;
    return (await (await gateway.host('', { token })).request('tools/list')).status;
  }
  expect([await statusFor('portico'), await statusFor('another')]).toEqual([200, 401]);
});
