import type { ServerMetadata } from 'openid-client';
import type { Claims } from '../../auth/caller.ts';
import type { Fetch } from '../../net/bounded-fetch.ts';
import { ProviderError } from './provider-error.ts';

const PAGE_SIZE = 100;
const MAX_PAGES = 10;

export const GITHUB_SCOPES = ['read:user', 'user:email', 'read:org'];

/** GitHub is plain OAuth: it has no ID token, and its API says who someone is. */
export class GitHub {
  readonly metadata: ServerMetadata;
  private readonly api: string;

  constructor(
    url: string,
    private readonly fetch: Fetch,
  ) {
    const { origin } = new URL(url);
    const issuer = `${origin}/login/oauth`;
    this.metadata = {
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/access_token`,
      token_endpoint_auth_methods_supported: ['client_secret_post'],
    };
    this.api = origin === 'https://github.com' ? 'https://api.github.com' : `${origin}/api/v3`;
  }

  /** Its token endpoint may answer with a form, and reports errors with 200. */
  readonly fetchToken: Fetch = async (url, init) => {
    const response = await this.fetch(url, init);
    if (!response.ok) return response;
    const text = await response.text();
    const isJson = response.headers.get('content-type')?.includes('json');
    const body = isJson ? JSON.parse(text) : Object.fromEntries(new URLSearchParams(text));
    return Response.json(body, { status: body.error ? 400 : 200 });
  };

  async claims(token: string): Promise<Claims> {
    const response = await this.get('/user', token);
    if (response.status === 401) throw new ProviderError(401, undefined, 'GitHub does not accept the token');
    const user = await bodyOf<{ id: number; login: string; name: string | null }>(response);
    const [emails, organizations, teams] = await Promise.all([
      this.list<{ email: string; primary: boolean; verified: boolean }>('/user/emails', token),
      this.list<{ login: string }>('/user/orgs', token),
      this.list<{ slug: string; organization: { login: string } }>('/user/teams', token),
    ]);
    const primary = emails.find((address) => address.primary);
    const groups = [
      ...organizations.map(({ login }) => login),
      ...teams.map(({ organization, slug }) => `${organization.login}/${slug}`),
    ];
    return {
      // A login can be given up, and then taken by someone else.
      sub: user.id.toString(),
      preferred_username: user.login,
      name: user.name ?? user.login,
      email: primary?.email,
      email_verified: primary?.verified,
      groups: groups.map((group) => group.toLowerCase()),
    };
  }

  private async list<T>(path: string, token: string): Promise<T[]> {
    const all: T[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const items = await bodyOf<T[]>(await this.get(`${path}?per_page=${PAGE_SIZE}&page=${page}`, token));
      all.push(...items);
      if (items.length < PAGE_SIZE) return all;
    }
    throw new Error(`GitHub's ${path} has more than ${MAX_PAGES} pages.`);
  }

  private get(path: string, token: string): Promise<Response> {
    const headers = { authorization: `Bearer ${token}`, accept: 'application/vnd.github+json' };
    return this.fetch(this.api + path, { headers });
  }
}

async function bodyOf<T>(response: Response): Promise<T> {
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}.`);
  return (await response.json()) as T;
}
