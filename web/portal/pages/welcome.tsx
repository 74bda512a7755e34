import { Copyable } from '../../shared/components/copyable.tsx';
import { Page } from '../../shared/components/page.tsx';
import { usePlace } from '../../shared/location.ts';

/** Signing in ends on the page that the URL names. */
export function SignInPage() {
  usePlace();
  return (
    <div class="card sign-in">
      <Page
        title="Welcome"
        lead="Sign in to see the servers and tools that you may use, and to add them to your AI apps."
      >
        <a class="button primary" href={`oauth/login?${new URLSearchParams({ next: `/${location.hash}` })}`}>
          Sign in
        </a>
      </Page>
    </div>
  );
}

/** For a gateway that takes only other issuers' tokens. Strangers see it, so it names no server. */
export function NoSignInPage() {
  const { endpoint } = usePlace().params;
  const url = new URL(endpoint ? `mcp/${encodeURIComponent(endpoint)}` : 'mcp', location.href).href;
  return (
    <div class="card sign-in">
      <Page title="This is an MCP gateway" lead="Give this address to your AI app. The app will ask you to sign in.">
        <Copyable text={url} what="the address" />
        <small>
          No one can sign in to this page yet. An administrator can turn that on with <code>auth.login</code>.
        </small>
      </Page>
    </div>
  );
}
