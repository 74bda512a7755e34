import { Facts, Section } from '../../shared/components/page.tsx';
import { Notice } from '../../shared/components/status.tsx';
import type { Resource } from '../../shared/use-api.ts';
import { seriesOf, type Traffic, TrafficSection } from '../charts/traffic.tsx';
import { FailingTools } from '../overview/failing-tools.tsx';
import { addressOf, HealthStatus, healthOf, protocolOf, type Server, STATES } from '../servers/health.tsx';
import { Terms } from './terms.tsx';

export function HealthTab({ server, traffic }: { server: Server; traffic: Resource<Traffic> }) {
  const { name, entry, source, replicas } = server;
  const { tone, problem } = healthOf(server, seriesOf(traffic.data, name));
  const fix = server.fix ?? replicas.find((each) => each.fix)?.fix;
  const credentials = [entry.auth?.type, ...Object.keys(entry.headers), ...entry.personal];
  return (
    <>
      {problem && (
        <Notice tone={tone}>
          {problem} {fix && <small>{fix}</small>}
        </Notice>
      )}
      <FailingTools server={name} />
      <Facts
        facts={{
          Endpoint: `/mcp/${name}`,
          [entry.command ? 'Program' : 'Address']: addressOf(server),
          Protocol: protocolOf(server),
          Credentials: credentials.filter(Boolean).join(', ') || 'None',
          Definitions: entry.pin ? 'Pinned' : 'Not pinned',
          Owners: Object.values(entry.owners ?? {})
            .flat()
            .join(', '),
          'Defined in': source === 'file' ? 'The config file' : 'The admin API',
        }}
      />
      <TrafficSection traffic={traffic} server={name} />
      {replicas.length > 1 && (
        <Section title="Replicas" actions={<small>As of the last request that each one sent</small>}>
          <Terms items={replicas.toSorted((a, b) => a.replica.localeCompare(b.replica))}>
            {(each) => [
              <code key="id">{each.replica}</code>,
              <>
                <HealthStatus health={STATES[each.health]} />
                <small>{each.problem}</small>
              </>,
            ]}
          </Terms>
        </Section>
      )}
    </>
  );
}
