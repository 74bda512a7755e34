import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { type ApiError, api, session } from '../shared/api.ts';
import { Input } from '../shared/components/fields.tsx';
import { Form, Submit, type Values } from '../shared/components/form.tsx';
import { Page } from '../shared/components/page.tsx';
import { Notice } from '../shared/components/status.tsx';
import { toast } from '../shared/components/toast.tsx';
import { go } from '../shared/location.ts';
import type { Resource } from '../shared/use-api.ts';
import type { Me } from './me.ts';

/** What an HTTP header can hold. */
const TOKEN = /^[\x20-\x7e]+$/;

/** Finds out who is signed in, and does so again whenever the gateway stops accepting them. */
export function useSignIn(): { me: Resource<Me>; signOut: () => Promise<void> } {
  const [state, setState] = useState<{ data?: Me; error?: ApiError }>({});
  const reload = () =>
    api('GET /me').then(
      (data) => setState({ data }),
      (error) => setState({ error }),
    );

  useLayoutEffect(() => {
    takeTokenFromLink();
    reload();
    const onLink = () => takeTokenFromLink() && reload();
    addEventListener('hashchange', onLink);
    return () => removeEventListener('hashchange', onLink);
  }, []);

  useEffect(() => {
    if (state.data) session.addEventListener('refused', reload, { once: true });
    return () => session.removeEventListener('refused', reload);
  }, [state]);

  async function signOut() {
    if (state.data?.person) await api('DELETE /me/session').catch(({ message }) => toast(message));
    session.end();
    await reload();
  }
  return { me: { ...state, reload }, signOut };
}

/** A fragment is never sent to a server, but it would stay in the address bar. */
function takeTokenFromLink(): boolean {
  if (!location.hash.startsWith('#token=')) return false;
  const token = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token') ?? '';
  if (TOKEN.test(token)) session.begin(token);
  go(location.pathname, { replace: true });
  return true;
}

export function SignInPage({ refusal, onSignedIn }: { refusal: ApiError; onSignedIn: () => Promise<void> }) {
  useLayoutEffect(() => document.querySelector('input')?.focus(), []);
  return (
    <div class="card sign-in">
      <Page title="Sign in" lead="This console manages the gateway for everyone who uses it.">
        {refusal.wantsToken ? (
          <TokenForm onSignedIn={onSignedIn} />
        ) : (
          <a class="button primary" href="oauth/login?next=/console">
            Sign in
          </a>
        )}
      </Page>
    </div>
  );
}

function TokenForm({ onSignedIn }: { onSignedIn: () => Promise<void> }) {
  async function signIn({ token: typed = '' }: Values) {
    // A chat program or a document puts curly quotes around what is pasted from it.
    const token = typed.replace(/^[“”‘’]+|[“”‘’]+$/g, '');
    if (!TOKEN.test(token))
      throw new Error('This has a character that no token has, such as a curly quote. Copy it again from the config.');
    await api('GET /me', { headers: { authorization: `Bearer ${token}` } }).catch((error: ApiError) => {
      throw error.status === 401 ? new Error('The gateway does not accept this token.') : error;
    });
    session.begin(token);
    await onSignedIn();
  }
  const hint = (
    <>
      It is <code>admin.token</code> in the config. Without one, <code>portico serve</code> prints a link that signs you
      in.
    </>
  );
  return (
    <Form onSubmit={signIn} actions={<Submit>Sign in</Submit>}>
      {session.token() && (
        <Notice tone="warn">
          The gateway does not accept the token. One that it made itself ends when it restarts.
        </Notice>
      )}
      <Input label="Admin token" name="token" type="password" required autocomplete="current-password" hint={hint} />
    </Form>
  );
}
