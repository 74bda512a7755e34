import { useState } from 'preact/hooks';
import { api } from '../../shared/api.ts';
import { FormDialog } from '../../shared/components/dialog.tsx';
import { Button, Submit } from '../../shared/components/form.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page } from '../../shared/components/page.tsx';
import { Badge } from '../../shared/components/status.tsx';
import { Tabs } from '../../shared/components/tabs.tsx';
import { toast } from '../../shared/components/toast.tsx';
import { go, href, useParam } from '../../shared/location.ts';
import { useApi } from '../../shared/use-api.ts';
import { seriesOf, useTraffic } from '../charts/traffic.tsx';
import { useMe } from '../me.ts';
import { HealthStatus, healthOf, paceFor, type Server, titleOf } from '../servers/health.tsx';
import { HealthTab } from './health-tab.tsx';
import { ReviewTab } from './review-tab.tsx';
import { SettingsTab } from './settings-tab.tsx';
import { ToolsTab } from './tools-tab.tsx';

export function ServerPage({ name }: { name: string }) {
  const { isAdmin, mayChange } = useMe();
  const report = useApi(
    'GET /servers/:server',
    { params: { server: name }, query: { wait: 'false' } },
    { pollMs: (data) => paceFor(data && [data]) },
  );
  const traffic = useTraffic();
  const [tab] = useParam('tab');
  const back = { href: '#/servers', label: 'All servers' };
  if (report.error?.status === 404) {
    return (
      <Page title={name} back={back}>
        <Empty title="There is no such server">It may have been removed.</Empty>
      </Page>
    );
  }

  const { data: known } = report;
  const health = known && healthOf(known, seriesOf(traffic.data, known.name));
  const actions = known && (
    <>
      <a class="button plain" href={href(['history'], { server: known.name })}>
        Its calls
      </a>
      {isAdmin && known.source === 'api' && <Remove server={known} />}
    </>
  );
  const content = (server: Server) => {
    if (tab === 'tools') return <ToolsTab server={server} onChanged={report.reload} />;
    if (tab === 'review') return <ReviewTab server={server.name} onApproved={report.reload} />;
    if (tab === 'settings' && mayChange(server.name)) return <SettingsTab server={server} onChanged={report.reload} />;
    return <HealthTab server={server} traffic={traffic} />;
  };
  return (
    <Page
      title={known ? titleOf(known) : name}
      lead={health && <HealthStatus health={health} />}
      {...{ back, actions }}
    >
      <Loaded of={report}>
        {(server) => (
          <>
            <Tabs
              label="Server"
              value={tab}
              hrefOf={(each) => href(['servers', name], { tab: each })}
              options={[
                ['', 'Health'],
                ['tools', 'Tools'],
                [
                  'review',
                  server.pending ? (
                    <>
                      Review <Badge tone="warn">{server.pending}</Badge>
                    </>
                  ) : (
                    'Review'
                  ),
                ],
                ...(mayChange(server.name) ? [['settings', 'Settings'] as const] : []),
              ]}
            />
            {content(server)}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Remove({ server }: { server: Server }) {
  const [asking, setAsking] = useState(false);
  async function remove() {
    await api('DELETE /servers/:server', { params: { server: server.name } });
    toast(`Removed ${titleOf(server)}.`);
    go('#/servers');
  }
  return (
    <>
      <Button onClick={() => setAsking(true)}>Remove</Button>
      {asking && (
        <FormDialog
          title={`Remove ${titleOf(server)}?`}
          onClose={() => setAsking(false)}
          onSubmit={remove}
          actions={<Submit kind="danger">Remove server</Submit>}
        >
          <p>Hosts lose its tools at once, and calls in flight finish. Its headers and approvals are deleted.</p>
        </FormDialog>
      )}
    </>
  );
}
