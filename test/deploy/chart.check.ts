import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../../src/config/load.ts';
import { render, SETUPS } from './support/chart.js';
import { run } from './support/programs.js';

const env = {
  PORTICO_SECRET: 'n'.repeat(32),
  OLD_SECRET: 'o'.repeat(32),
  PORTICO_ADMIN_TOKEN: 'admin-token',
  REDIS_PASSWORD: 'redis-password',
  PORTICO_HISTORY_URL: 'postgres://portico@db/portico',
};
const configOf = ({ configText }) => parseConfig(configText, '/etc/portico/portico.yaml', { env }).config;

describe.each(Object.keys(SETUPS))('with the values "%s"', (setup) => {
  let chart;
  beforeAll(async () => {
    chart = await render(setup);
  });

  test('helm lint passes', async () => {
    expect(await run(['helm', 'lint', '--strict', 'helm', ...SETUPS[setup]])).toContain('0 chart(s) failed');
  });

  test("the gateway accepts the config, and listens on the pod's ports", () => {
    const { listen, admin } = configOf(chart);
    expect(chart.pod.containers[0].ports).toEqual([
      { name: 'http', containerPort: listen.port },
      { name: 'admin', containerPort: admin.port },
    ]);
  });

  test('the grace period outlasts the drain', () => {
    const { bounds } = configOf(chart);
    expect(chart.pod.terminationGracePeriodSeconds * 1000).toBe(bounds.drainDelay + bounds.drain + 10_000);
  });

  test('embedded state has a volume and one pod at a time, and Redis has a rolling update and a budget', () => {
    const { redis, stateDir } = configOf(chart);
    expect({
      strategy: chart.get('Deployment').spec.strategy.type,
      budget: Boolean(chart.get('PodDisruptionBudget')),
      volume: chart.pod.containers[0].volumeMounts.some(({ mountPath }) => mountPath === stateDir),
    }).toEqual({ strategy: redis ? 'RollingUpdate' : 'Recreate', budget: Boolean(redis), volume: !redis });
  });

  test('the admin port is only on a ClusterIP Service', () => {
    const targets = ({ spec }) => spec.ports.map(({ targetPort }) => targetPort);
    const services = chart.all.filter((each) => each?.kind === 'Service');
    expect(services.map(targets)).toEqual([['http'], ['admin']]);
    expect(services[1].spec.type).toBe('ClusterIP');
  });
});

test('the Ingress and the HTTPRoute lead only to the public port, and cut no stream', async () => {
  const ingress = (await render('production')).get('Ingress');
  const backend = { service: { name: 'portico', port: { name: 'http' } } };
  expect(ingress.spec).toEqual({
    ingressClassName: 'nginx',
    tls: [{ hosts: ['mcp.example.com'], secretName: 'mcp-example-com' }],
    rules: [{ host: 'mcp.example.com', http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }],
  });
  expect(ingress.metadata.annotations['nginx.ingress.kubernetes.io/proxy-buffering']).toBe('off');

  expect((await render('autoscaled')).get('HTTPRoute').spec).toMatchObject({
    hostnames: ['mcp.example.com'],
    rules: [{ backendRefs: [{ name: 'portico', port: 80 }], timeouts: { request: '0s' } }],
  });
});

test('a pod listens on IPv4 and IPv6, unless it is told to use IPv4 alone', async () => {
  const hostsWith = async (listen) => {
    const config = configOf(await render('defaults', { config: { listen } }));
    return [config.listen.host, config.admin.host];
  };
  expect(await hostsWith({})).toEqual(['::', '::']);
  expect(await hostsWith({ host: '0.0.0.0' })).toEqual(['0.0.0.0', '0.0.0.0']);
});

test('readiness is probed on the serving port, in its scheme', async () => {
  const probeWith = async (listen) =>
    (await render('defaults', { config: { listen } })).pod.containers[0].readinessProbe;
  expect((await probeWith({})).httpGet).toEqual({ path: '/readyz', port: 8080, scheme: 'HTTP' });
  expect((await probeWith({ tls: { cert: 'a', key: 'b' } })).httpGet.scheme).toBe('HTTPS');
});

test('the secret may come from a mounted file', async () => {
  const secret = '${file:/run/secrets/portico}';
  expect((await render('defaults', { config: { secret } })).configText).toContain(secret);
});

test('the NetworkPolicy opens the admin port only to the peers that are named', async () => {
  const rulesOf = async (setup) => (await render(setup)).get('NetworkPolicy').spec.ingress;
  const open = { ports: [{ port: 8080 }] };
  expect(await rulesOf('defaults')).toEqual([open]);
  expect(await rulesOf('production')).toEqual([open, { ports: [{ port: 9090 }], from: [expect.anything()] }]);
});

test('the config reaches the gateway unchanged, and a change to it rolls the pods', async () => {
  const { secret, limits, bounds } = configOf(await render('autoscaled'));
  expect(secret).toEqual([env.PORTICO_SECRET, env.OLD_SECRET]);
  expect([limits[0].max, bounds.requestBody, bounds.drain]).toEqual([10_000_000, 4 * 2 ** 20, 120_000]);
  const { mcpServers } = configOf(await render('stdio'));
  expect(mcpServers['team-files'].env.BANNER).toBe('{{ not a template }}\nsecond line: yes');

  const checksum = async (values) => (await render('defaults', values)).get('Deployment').spec.template.metadata;
  expect(await checksum()).toEqual(await checksum());
  expect(await checksum()).not.toEqual(await checksum({ config: { log: { level: 'debug' } } }));
});

test('stdio servers get a writable home, the CA bundle and extra volumes', async () => {
  const { containers, volumes } = (await render('stdio')).pod;
  const [{ env: variables, volumeMounts }] = containers;
  const valueIn = (name) => variables.find((variable) => variable.name === name).value;
  const volumeAt = (path) => {
    const mount = volumeMounts.find(({ mountPath }) => path.startsWith(`${mountPath}/`));
    return volumes.find(({ name }) => name === mount.name);
  };
  expect(volumeAt(`${valueIn('HOME')}/`)).toHaveProperty('emptyDir');
  expect(volumeAt(valueIn('NODE_EXTRA_CA_CERTS')).configMap.items).toEqual([{ key: 'bundle.pem', path: 'ca.crt' }]);
  expect(volumeAt('/data/').persistentVolumeClaim.claimName).toBe('team-files');
});

test("the history's URL comes from a Secret, and without one SQLite leaves room on the volume", async () => {
  const values = { history: { existingSecret: 'db-app' }, config: { history: { keepCalls: '1d' } } };
  const chart = await render('production', values);
  expect(configOf(chart).history).toMatchObject({ url: env.PORTICO_HISTORY_URL, keepCalls: 86_400_000 });
  const valueFrom = { secretKeyRef: { name: 'db-app', key: 'uri' } };
  expect(chart.pod.containers[0].env).toContainEqual({ name: 'PORTICO_HISTORY_URL', valueFrom });
  expect(configOf(await render('defaults')).history.maxSize).toBe(2 ** 29);
  expect(configOf(await render('defaults', { config: { history: false } })).history).toBeUndefined();
});

test('with existingSecret the chart makes none', async () => {
  const { all, pod } = await render('production');
  expect(all.map((each) => each?.kind)).not.toContain('Secret');
  expect(pod.containers[0].envFrom).toEqual([{ secretRef: { name: 'portico-secrets' } }]);
});

test("the alerts select the ServiceMonitor's job, and the dashboard is the one that Compose mounts", async () => {
  const { get } = await render('production');
  const { selector, endpoints } = get('ServiceMonitor').spec;
  expect(get('Service', 'portico-admin').metadata.labels).toMatchObject(selector.matchLabels);
  const { groups } = get('PrometheusRule').spec;
  expect(groups[0].rules).toHaveLength(
    parse(readFileSync('helm/monitoring/alerts.yaml', 'utf8')).groups[0].rules.length,
  );
  const jobs = groups[0].rules.flatMap(({ expr }) => expr.match(/job="[^"]*"/g));
  expect(new Set(jobs)).toEqual(new Set([`job="${endpoints[0].relabelings[0].replacement}"`]));

  const dashboard = readFileSync('helm/monitoring/dashboard.json', 'utf8');
  expect(get('ConfigMap', 'portico-dashboard').data['portico.json']).toBe(dashboard);
});

test("the chart's versions are the package's", () => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(parse(readFileSync('helm/Chart.yaml', 'utf8'))).toMatchObject({ version, appVersion: version });
});

test('the values in the docs are those that are checked here', () => {
  expect(readFileSync('docs/kubernetes.md', 'utf8')).toContain(readFileSync(SETUPS.production[1], 'utf8'));
});

test.each([
  ['defaults', { replicaCount: 2 }, 'More than one replica needs config.redis'],
  ['defaults', { autoscaling: { enabled: true } }, 'More than one replica needs config.redis'],
  ['autoscaled', { autoscaling: { minReplicas: 7 } }, 'minReplicas is above'],
  ['autoscaled', { resources: { requests: null } }, 'needs resources.requests.cpu'],
  ['defaults', { config: { admin: { port: 8080 } } }, 'config.admin is set by the chart'],
  ['defaults', { config: { listen: { port: 9090 } } }, 'config.listen.port is set by the chart'],
  ['defaults', { config: { listen: { host: '127.0.0.1' } } }, 'or the pod cannot be reached'],
  ['defaults', { config: { bounds: { drain: '5m' } } }, 'Use drain.seconds'],
  ['defaults', { config: { secret: 's'.repeat(32) } }, 'config.secret would be readable'],
  ['defaults', { config: { secret: ['${PORTICO_SECRET}', 's'.repeat(32)] } }, 'config.secret would be readable'],
  ['defaults', { config: { redis: 'redis://:hunter2@redis:6379' } }, 'The password in config.redis'],
  ['production', { config: { redis: { password: 'hunter2' } } }, 'The password in config.redis'],
  ['defaults', { config: { history: 'postgres://a:hunter2@db/a' } }, 'The password in config.history'],
  ['defaults', { history: { existingSecret: 'db' }, config: { history: false } }, 'may hold only settings'],
  ['defaults', { ingress: { enabled: true } }, 'needs config.publicUrl to be https://'],
  ['production', { config: { publicUrl: 'https://example.com/gateway' } }, 'a host name with no path'],
  ['production', { config: { listen: { tls: { cert: 'a', key: 'b' } } } }, 'Remove config.listen.tls'],
  ['autoscaled', { httpRoute: { parentRefs: [] } }, 'needs httpRoute.parentRefs'],
  ['defaults', { serviceMonitor: { enabled: true } }, 'Name it in networkPolicy.adminFrom'],
  ['defaults', { prometheusRule: { enabled: true } }, 'needs serviceMonitor.enabled'],
  ['defaults', { replicas: 2 }, /additional propert.* '?replicas/i],
  ['defaults', { ingress: { host: 'mcp.example.com' } }, /additional propert.* '?host/i],
  ['defaults', { drain: { seconds: '25s' } }, /drain.seconds/],
])('"%s" with %j is refused', async (setup, values, message) => {
  await expect(render(setup, values)).rejects.toThrow(message);
});
