import { useEffect } from 'preact/hooks';
import { api, session } from '../shared/api.ts';
import { Button } from '../shared/components/form.tsx';
import { Empty, Loaded } from '../shared/components/loaded.tsx';
import { Page } from '../shared/components/page.tsx';
import { Shell } from '../shared/components/shell.tsx';
import { Badge } from '../shared/components/status.tsx';
import { toast } from '../shared/components/toast.tsx';
import { usePlace } from '../shared/location.ts';
import type { Reply } from '../shared/routes.ts';
import { POLL_MS, type Resource, useApi } from '../shared/use-api.ts';
import { AccountsPage } from './pages/accounts.tsx';
import { ApprovalsPage } from './pages/approvals.tsx';
import { CallsPage } from './pages/calls.tsx';
import { ConnectPage } from './pages/connect.tsx';
import { ServersPage } from './pages/servers.tsx';
import { SkillsPage } from './pages/skills.tsx';
import { ToolsPage } from './pages/tools.tsx';
import { NoSignInPage, SignInPage } from './pages/welcome.tsx';
import { ToolPage } from './try/tool-page.tsx';

/** The whole app. The page itself is public, so `GET /me` decides what it shows. */
export function Portal() {
  const me = useApi('GET /me');
  const status = me.error?.status;
  const isSignedIn = me.data !== undefined && status !== 401;
  useEffect(() => {
    if (!isSignedIn) return;
    session.addEventListener('refused', me.reload, { once: true });
    return () => session.removeEventListener('refused', me.reload);
  }, [isSignedIn]);

  if (me.data && isSignedIn) return <SignedIn me={me.data} onSignedOut={me.reload} />;
  return (
    <Shell name="Portal" links={[]}>
      {status === 401 ? <SignInPage /> : status === 404 ? <NoSignInPage /> : <Loaded of={me}>{() => null}</Loaded>}
    </Shell>
  );
}

function SignedIn({ me, onSignedOut }: { me: Reply<'GET /me'>; onSignedOut: () => void }) {
  const approvals = useApi('GET /me/approvals', {}, { pollMs: POLL_MS });
  const waiting = approvals.data?.waiting.length ?? 0;
  const links = [
    { page: '', label: 'Servers' },
    { page: 'tools', label: 'Tools' },
    { page: 'skills', label: 'Skills' },
    { page: 'connect', label: 'Add to a host' },
    { page: 'accounts', label: 'Accounts' },
    { page: 'calls', label: 'Calls' },
    { page: 'approvals', label: <>Approvals {waiting > 0 && <Badge tone="warn">{waiting}</Badge>}</> },
  ];

  function signOut() {
    // Drafts of tools' arguments are kept there.
    sessionStorage.clear();
    api('DELETE /me/session').then(onSignedOut, (error) => toast(error.message));
  }

  const account = (
    <>
      {me.roles.some((role) => role !== 'user') && <a href="console">Console</a>}
      <span class="person">{me.person?.name}</span>
      <Button kind="quiet" onClick={signOut}>
        Sign out
      </Button>
    </>
  );
  return (
    <Shell name="Portal" links={links} account={account}>
      <CurrentPage approvals={approvals} />
    </Shell>
  );
}

function CurrentPage({ approvals }: { approvals: Resource<Reply<'GET /me/approvals'>> }) {
  const [page = '', server, name] = usePlace().path;
  switch (page) {
    case '':
      return <ServersPage />;
    case 'tools':
      return server && name ? <ToolPage key={`${server}/${name}`} server={server} name={name} /> : <ToolsPage />;
    case 'skills':
      return <SkillsPage />;
    case 'connect':
      return <ConnectPage />;
    case 'accounts':
      return <AccountsPage />;
    case 'calls':
      return <CallsPage />;
    case 'approvals':
      return <ApprovalsPage approvals={approvals} />;
    default:
      return (
        <Page title="No such page">
          <Empty title="This address leads nowhere.">
            <a href="#/">See your servers</a>
          </Empty>
        </Page>
      );
  }
}
