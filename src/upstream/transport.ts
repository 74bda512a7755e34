import { type Candidate, Detection, type Reconsider } from './detection.ts';
import { HttpSessions } from './legacy/http/http-sessions.ts';
import { LegacyServer } from './legacy/legacy-server.ts';
import { OwnedSessions } from './legacy/session/owned-sessions.ts';
import { LoadBalancer } from './transports/http/load-balancer.ts';
import { ModernHttp } from './transports/http/modern-http.ts';
import { ModernStdio } from './transports/stdio/modern-stdio.ts';
import type { Upstream, UpstreamContext } from './upstream.ts';

/** The ways of speaking that the entry leaves open, newest first. */
export function openTransport(context: UpstreamContext): Upstream {
  const { command, protocol, type } = context.entry;
  const modern = protocol !== 'legacy' && type !== 'sse';
  const legacy = protocol !== 'modern';
  if (command !== undefined) {
    return new Detection(context, (reconsider) => [
      ...(modern ? [new ModernStdio(context, reconsider)] : []),
      ...(legacy ? [new LegacyServer(new OwnedSessions(context), reconsider)] : []),
    ]);
  }
  const addresses = new LoadBalancer(context);
  if (!legacy) return new ModernHttp(addresses, context);
  const candidates = (reconsider: Reconsider): Candidate[] => [
    ...(modern ? [new ModernHttp(addresses, context, reconsider)] : []),
    ...(type !== 'sse' ? [new LegacyServer(new HttpSessions(context, addresses), reconsider)] : []),
    ...(type !== 'http' ? [new LegacyServer(new OwnedSessions(context, addresses), reconsider)] : []),
  ];
  return new Detection(context, candidates, addresses);
}
