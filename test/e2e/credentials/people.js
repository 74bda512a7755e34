import { OAuthHost } from '../../support/oauth-host.js';
import { formOf, Visitor } from '../../support/visitor.js';

export const textOf = ({ result, error }) => error?.message ?? result.content[0].text;
export const linkIn = (reply) => /http\S+/.exec(textOf(reply))[0];
export const toolsOf = async (host) => (await host.request('tools/list')).result.tools.map(({ name }) => name);

/** Someone who has signed in at the gateway's provider, both for a host and in a browser. */
export async function signIn(gateway, user) {
  const visitor = new Visitor();
  const { access_token: token } = await (await OAuthHost.register(gateway)).signIn({ user, visitor });
  const overview = () => visitor.go(`${gateway.url}/connections`);
  const post = async (path) => visitor.go(`${gateway.url}/connections/${path}`, formOf(await overview()));
  return {
    token,
    visitor,
    overview,
    form: (server) => visitor.go(`${gateway.url}/connections/${server}`),
    host: (name, via = gateway) => via.host(name, { token }),
    /** These resolve with the page at which the browser ends. */
    follow: async (link) => {
      const page = await visitor.go(link);
      return visitor.submit(page, { link: new URL(link).searchParams.get('link') });
    },
    connect: (server) => post(server),
    disconnect: (server) => post(`${server}/disconnect`),
  };
}

/** Types personal values into a server's form. Resolves with the page at which the browser ends. */
export async function enter(person, server, values) {
  const fields = Object.entries(values).map(([name, value]) => [`value.${name}`, value]);
  return person.visitor.submit(await person.form(server), Object.fromEntries(fields));
}
