import { type Candidates, Detection, type Reconsider } from './detection.ts';
import { DualEra } from './dual-era.ts';
import { HttpSessions } from './legacy/http/http-sessions.ts';
import { LegacyServer } from './legacy/legacy-server.ts';
import { OwnedSessions } from './legacy/session/owned-sessions.ts';
import { OpenApiServer } from './openapi/openapi-server.ts';
import { LoadBalancer } from './transports/http/load-balancer.ts';
import { ModernHttp } from './transports/http/modern-http.ts';
import { ModernStdio } from './transports/stdio/modern-stdio.ts';
import type { Upstream, UpstreamContext } from './upstream.ts';

/** Opens a server's upstream, with the eras and transports that its entry allows, newest first. */
export function openTransport(context: UpstreamContext): Upstream {
  const { command, openapi, protocol, type } = context.entry;
  if (openapi !== undefined) return new OpenApiServer(openapi, context);
  const modern = protocol !== 'legacy' && type !== 'sse';
  const legacy = protocol !== 'modern';
  if (command !== undefined) {
    return new Detection(context, (reconsider) => ({
      all: [
        ...(modern ? [new ModernStdio(context, reconsider)] : []),
        ...(legacy ? [new LegacyServer(new OwnedSessions(context), reconsider)] : []),
      ],
    }));
  }
  const addresses = new LoadBalancer(context);
  if (!legacy) return new ModernHttp(addresses, context);
  const candidates = (reconsider: Reconsider): Candidates => {
    const newest = modern ? new ModernHttp(addresses, context, reconsider) : undefined;
    const streamable = type !== 'sse' ? new LegacyServer(new HttpSessions(context, addresses), reconsider) : undefined;
    const sse = type !== 'http' ? new LegacyServer(new OwnedSessions(context, addresses), reconsider) : undefined;
    const all = [newest, streamable, sse].filter((candidate) => candidate !== undefined);
    return { all, dualEra: newest && streamable && new DualEra(context.name, streamable) };
  };
  return new Detection(context, candidates, addresses);
}
