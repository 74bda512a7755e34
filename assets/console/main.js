import { accessPage } from './access.js';
import { api, session } from './api.js';
import { connectPage } from './connect.js';
import { h } from './dom.js';
import { field, form, input, submit } from './forms.js';
import { overviewPage } from './overview.js';
import { notice, pageHead } from './parts.js';
import { revocationsPage } from './revocations.js';
import { serverPage } from './server.js';

const PAGES = new Map([
  ['servers', serverPage],
  ['access', accessPage],
  ['revocations', revocationsPage],
  ['connect', connectPage],
]);

const [main, nav, signOutButton] = ['main', 'nav', '#sign-out'].map((selector) => document.querySelector(selector));
let visit;

function open(problem) {
  takeTokenFromLink();
  const isFirst = !visit;
  visit?.abort();
  visit = new AbortController();
  const signedIn = session.token() !== null;
  nav.hidden = signOutButton.hidden = !signedIn;

  const [, place, name] = location.hash.split('/');
  const links = [...nav.children];
  const current = links.find(({ hash }) => hash === `#/${place}`) ?? links[0];
  for (const link of links) link.ariaCurrent = link === current ? 'page' : null;

  const page = PAGES.get(place) ?? overviewPage;
  main.replaceChildren(signedIn ? page(visit.signal, name) : signInPage(problem));
  scrollTo(0, 0);
  if (!signedIn) main.querySelector('input').focus();
  else if (!isFirst) main.querySelector('h1').focus({ preventScroll: true });
}

/** A fragment is never sent to a server, but it would stay in the address bar. */
function takeTokenFromLink() {
  if (!location.hash.startsWith('#token=')) return;
  const fragment = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B'));
  history.replaceState(null, '', location.pathname);
  session.begin(fragment.get('token'));
}

function signInPage(problem) {
  const signIn = async ({ token }) => {
    await api('gateway', { token });
    session.begin(token);
    open();
  };
  const control = input('token', { type: 'password', required: true, autocomplete: 'current-password' });
  const hint = [
    'It is ',
    h('code', 'admin.token'),
    ' in the config. Without one, ',
    h('code', 'portico serve'),
    ' prints a link that signs you in.',
  ];
  return h(
    'div.card.sign-in',
    pageHead('Sign in', 'This console manages the gateway for everyone who uses it.'),
    problem && notice('warn', problem),
    form(signIn, field('Admin token', control, hint), submit('Sign in')),
  );
}

function signOut(problem) {
  session.end();
  open(problem);
}

session.addEventListener('refused', () =>
  signOut('The gateway does not accept the token. One that it made itself ends when it restarts.'),
);
signOutButton.addEventListener('click', async () => {
  if (session.token() === '') await api('me/session', { method: 'DELETE' });
  signOut();
});
addEventListener('hashchange', () => open());
// On the public port a cookie signs the person in, and no token is needed.
if (session.token() === null && (await fetch('api/me').catch(() => undefined))?.ok) session.begin('');
open();
