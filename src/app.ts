import type { AddressInfo } from 'node:net';
import cookie from '@fastify/cookie';
import type { FastifyInstance, FastifyPluginAsync } from 'fastify';
import { accountRoutes } from './account/account.ts';
import { approvalPage } from './account/approval-page.ts';
import { type Admin, createAdmin } from './admin/admin.ts';
import { FileChanges, type StoredChange } from './admin/servers/file-changes.ts';
import { createAuth } from './auth/auth.ts';
import { covers } from './auth/revocations/revocation.ts';
import { SigningKeys } from './auth/tokens/signing-keys.ts';
import type { Config } from './config/schema/config.ts';
import type { ServerEntry } from './config/schema/servers.ts';
import { parseServerEntry } from './config/server-entry.ts';
import { openCredentials } from './credentials/credentials.ts';
import { createGateway } from './gateway/gateway.ts';
import { UnlistedToolLog } from './gateway/unlisted-tool-log.ts';
import { openHistory } from './history/history.ts';
import { renewCertificate } from './ingress/http/certificate.ts';
import { drain } from './ingress/http/drain.ts';
import { webhookRoute } from './ingress/http/webhook-route.ts';
import { createIngress } from './ingress/ingress.ts';
import { Outbound } from './net/outbound.ts';
import { SignIn } from './oauth-server/sign-in.ts';
import { ByteBudget } from './runtime/byte-budget.ts';
import { Cancellation } from './runtime/cancellation.ts';
import { openState } from './state/state.ts';
import type { Telemetry } from './telemetry/telemetry.ts';
import { registerServerMetrics } from './upstream/metrics.ts';
import { Registry } from './upstream/registry.ts';
import { Server } from './upstream/server.ts';
import { SessionIndex } from './upstream/session-index.ts';
import { openTransport } from './upstream/transport.ts';

export interface App {
  readonly url: string;
  readonly adminUrl: string;
  /** The admin token, when the gateway made it up. */
  readonly adminToken: string | undefined;
  endpoints(): string[];
  /** If it throws, the old config goes on. */
  reload(config: Config): Promise<void>;
  /** Reads the files of `listen.tls` again. If they cannot be used, it says why, and the old certificate stays. */
  renewCertificate(): string | undefined;
  readonly reportConfig: Admin['reportConfig'];
  stop(): Promise<void>;
}

/** Makes every part and hands each what it needs. Nothing listens yet. */
export async function assemble(config: Config, telemetry: Telemetry, isReady: () => boolean) {
  const { bounds, publicUrl } = config;
  const state = await openState(config, telemetry);
  const history = openHistory(config, telemetry);
  const outbound = new Outbound(bounds);
  const budget = new ByteBudget(bounds.bufferedBytes, bounds.callerShare);
  const base = { config, state, outbound, budget, telemetry, sessionIndex: new SessionIndex(state) };

  const auth = await createAuth(base);
  const signIn = new SignIn({
    ...base,
    auth,
    hasEndpoint: (name): boolean => gateway.endpoints.get(name) !== undefined,
  });
  const identityKeys = new SigningKeys(state.keys, 'identity');
  const credentials = await openCredentials({ ...base, signIn, identityKeys });
  auth.revocations.onAdded((revocation) =>
    credentials.removeWhere((owner) => covers(revocation, { ...owner, claims: { iss: publicUrl } })),
  );

  const stopping = new Cancellation();
  const openServer = (name: string, entry: ServerEntry) => {
    const context = { ...base, name, entry, bounds, publicUrl, stopping };
    const { upstream, transport } = credentials.open(context, openTransport);
    return new Server(upstream, context, transport);
  };
  // Servers from the admin API are checked against the rules, guards and limits that are in force.
  let current = config;
  const parseEntry = (name: string, value: unknown) => parseServerEntry(name, value, current);
  const registered = await state.table('servers', { sealed: true, restore: true });
  const changed = await state.table<readonly StoredChange[]>('server-changes', { sealed: true, restore: true });
  const fileChanges = new FileChanges(changed, telemetry.log, () => current);
  const registry = new Registry(config.mcpServers, registered, fileChanges, parseEntry, openServer, telemetry.log);
  registerServerMetrics(registry, telemetry.registry);

  const gateway = await createGateway({ ...base, registry, signIn, revocations: auth.revocations, apiKeys: auth.keys });
  credentials.onChange(gateway.accountChanged);
  const unlistedTools = new UnlistedToolLog(config, gateway.catalog, registry, telemetry.log);
  const admin = createAdmin({
    ...base,
    auth,
    registry,
    gateway,
    history,
    fileChanges,
    signIn,
    parseServerEntry: parseEntry,
    isReady,
  });
  const plugins = [
    cookie as FastifyPluginAsync,
    auth.routes,
    webhookRoute(gateway.webhookRelay),
    signIn.routes,
    admin.publicRoutes,
    accountRoutes({ ...base, pipeline: gateway.pipeline, registry, signIn, identityKeys }),
    approvalPage({ ...base, signIn }),
  ];
  const ingress = createIngress({ ...base, auth, pipeline: gateway.pipeline, plugins });

  const reload = async (next: Config) => {
    const previous = current;
    current = next;
    await gateway.reload(next).catch((error) => {
      current = previous;
      throw error;
    });
    unlistedTools.configure(next);
  };
  const close = async () => {
    await Promise.all([ingress.listener.close(), admin.listener.close(), registry.close()]);
    await gateway.close();
    signIn.close();
    auth.close();
    await Promise.all([outbound.close(), state.close(), history?.close()]);
  };
  return { registry, gateway, ingress, admin, stopping, reload, close };
}

export async function startApp(config: Config, telemetry: Telemetry): Promise<App> {
  let ready = false;
  const { registry, gateway, ingress, admin, stopping, reload, close } = await assemble(config, telemetry, () => ready);
  try {
    await listen(ingress.listener, config.listen);
    await listen(admin.listener, config.admin);
  } catch (error) {
    await close();
    throw error;
  }
  ready = true;

  return {
    url: config.publicUrl,
    adminUrl: urlOf(admin.listener),
    adminToken: admin.generatedToken,
    endpoints: () => gateway.endpoints.names(),
    reload,
    renewCertificate: () => renewCertificate(ingress.listener, config),
    reportConfig: admin.reportConfig,
    async stop() {
      ready = false;
      await drain(config, ingress, () => {
        stopping.cancel();
        return registry.idle();
      });
      await close();
    },
  };
}

/** Thousands of hosts connect at once after a restart, and Node's default queue holds 511. The kernel may cap this. */
const BACKLOG = 16_384;

/** `::` means every address, so on a machine with no IPv6 it means every IPv4 address. */
async function listen(listener: FastifyInstance, { host, port }: { host: string; port: number }): Promise<void> {
  try {
    await listener.listen({ host, port, backlog: BACKLOG });
  } catch (error) {
    if (host !== '::' || (error as NodeJS.ErrnoException).code !== 'EAFNOSUPPORT') throw error;
    await listener.listen({ host: '0.0.0.0', port, backlog: BACKLOG });
  }
}

function urlOf({ server }: FastifyInstance): string {
  const { address, port } = server.address() as AddressInfo;
  const host = address === '0.0.0.0' || address === '::' ? 'localhost' : address;
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}
