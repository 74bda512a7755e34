import type { ComponentType } from 'preact';
import { Button } from '../shared/components/form.tsx';
import { Empty, Loaded } from '../shared/components/loaded.tsx';
import { Page } from '../shared/components/page.tsx';
import { Shell } from '../shared/components/shell.tsx';
import { usePlace } from '../shared/location.ts';
import type { Route } from '../shared/routes.ts';
import { AccessPage } from './access/access-page.tsx';
import { KeysPage } from './access/keys-page.tsx';
import { RevocationsPage } from './access/revocations-page.tsx';
import { ConnectPage } from './connect-page.tsx';
import { HistoryPage } from './history/history-page.tsx';
import { UsagePage } from './history/usage-page.tsx';
import { type Me, MeContext } from './me.ts';
import { OverviewPage } from './overview/overview-page.tsx';
import { ReviewsPage } from './servers/reviews-page.tsx';
import { ServersPage } from './servers/servers-page.tsx';
import { SignInPage, useSignIn } from './sign-in.tsx';

/** A person is offered a page if they may use the route that it `needs`. */
const PAGES: { page: string; label: string; needs: Route; Content: ComponentType }[] = [
  { page: '', label: 'Overview', needs: 'GET /troubles', Content: OverviewPage },
  { page: 'servers', label: 'Servers', needs: 'GET /servers', Content: ServersPage },
  { page: 'reviews', label: 'Reviews', needs: 'GET /servers/:server/review', Content: ReviewsPage },
  { page: 'history', label: 'History', needs: 'GET /calls', Content: HistoryPage },
  { page: 'usage', label: 'Usage', needs: 'GET /usage', Content: UsagePage },
  { page: 'access', label: 'Access', needs: 'POST /preview', Content: AccessPage },
  { page: 'revocations', label: 'Revocations', needs: 'GET /revocations', Content: RevocationsPage },
  { page: 'keys', label: 'Keys', needs: 'GET /keys', Content: KeysPage },
  { page: 'connect', label: 'Connect', needs: 'GET /gateway', Content: ConnectPage },
];

export function App() {
  const { me, signOut } = useSignIn();
  const pages = PAGES.filter(({ needs }) => me.data?.routes.includes(needs));
  const account = me.data && (
    <>
      {me.data.person && <a href="./">Portal</a>}
      <Button kind="quiet" title={me.data.person?.name} onClick={signOut}>
        Sign out
      </Button>
    </>
  );
  return (
    <Shell name="Console" links={pages} account={account}>
      {me.error?.status === 401 ? (
        <SignInPage refusal={me.error} onSignedIn={me.reload} />
      ) : (
        <Loaded of={me}>{(data) => <CurrentPage me={data} pages={pages} />}</Loaded>
      )}
    </Shell>
  );
}

function CurrentPage({ me, pages }: { me: Me; pages: typeof PAGES }) {
  const [name = ''] = usePlace().path;
  const Content = pages.find(({ page }) => page === name)?.Content;
  if (Content) {
    return (
      <MeContext.Provider value={me}>
        <Content />
      </MeContext.Provider>
    );
  }
  if (pages.length > 0) {
    return (
      <Page title="Not found">
        <Empty title="There is no such page, or your role may not use it">
          Go to the <a href="#/">overview</a>.
        </Empty>
      </Page>
    );
  }
  return (
    <Page title="Console">
      <Empty title="The console is for admins, auditors and the owners of servers">
        You are signed in as {me.person?.name}. Your servers and hosts are in the <a href="./">portal</a>.
      </Empty>
    </Page>
  );
}
