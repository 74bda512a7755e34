import { Copyable } from '../../shared/components/copyable.tsx';
import { Search } from '../../shared/components/fields.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page, Section } from '../../shared/components/page.tsx';
import { Status } from '../../shared/components/status.tsx';
import { type Column, Table } from '../../shared/components/table.tsx';
import { count, matches } from '../../shared/format.ts';
import { href, useParam } from '../../shared/location.ts';
import { useApi } from '../../shared/use-api.ts';
import type { Endpoint } from '../endpoints.tsx';
import { connectLabel } from './accounts.tsx';

const MAX_NAMED = 8;

const NAME: Column<Endpoint> = {
  title: 'Name',
  cell: ({ name, title = name }) => (
    <span class="title">
      <a href={href(['tools'], { endpoint: name })}>{title}</a>
      {title !== name && <span class="muted">{name}</span>}
    </span>
  ),
};

const ADD: Column<Endpoint> = {
  title: 'Use',
  class: 'action',
  cell: ({ name }) => (
    <a href={href(['connect'], { endpoint: name })} aria-label={`Add to a host: ${name}`}>
      Add to a host
    </a>
  ),
};

/** The first page. Names show at once, and the numbers of tools and skills follow when the servers have answered. */
export function ServersPage() {
  const [search, setSearch] = useParam('search');
  const listed = useApi('GET /me/endpoints');
  const tools = useApi('GET /me/tools', { query: { limit: 0 } }).data;
  const skills = useApi('GET /me/skills', { query: { limit: 0 } }).data;
  const accounts = useApi('GET /me/accounts').data?.accounts;

  function offerOf({ name }: Endpoint) {
    const account = accounts?.find(({ server, connectedAt }) => server === name && !connectedAt);
    if (account) return <a href={account.url}>{connectLabel(account)}</a>;
    if (tools?.unavailable.includes(name)) return <Status tone="warn">Not answering</Status>;
    const [toolCount, skillCount] = [tools?.counts[name] ?? 0, skills?.counts[name] ?? 0];
    return (
      <>
        {tools && (toolCount > 0 || skillCount === 0) && count(toolCount, 'tool')}
        {toolCount > 0 && skillCount > 0 && ', '}
        {skillCount > 0 && <a href={href(['skills'], { endpoint: name })}>{count(skillCount, 'skill')}</a>}
      </>
    );
  }

  function lists(endpoints: readonly Endpoint[]) {
    const found = endpoints
      .filter(({ name, title, servers }) => matches(search, name, title, ...servers))
      .sort((a, b) => a.name.localeCompare(b.name));
    const [groups = [], servers = []] = ['group', 'server'].map((kind) => found.filter((each) => each.kind === kind));
    const everything = endpoints[0];
    if (!everything?.servers.length) {
      return <Empty title="No server is open to you yet.">Ask the people who run this gateway for access.</Empty>;
    }
    return (
      <>
        <section class="card padded" aria-label="One address for everything">
          <div class="head">
            <h2>One address for everything</h2>
            <a class="button primary" href={href(['connect'])}>
              Add to a host
            </a>
          </div>
          <Copyable text={everything.url} what="the address" />
        </section>
        <Section
          title="Servers"
          actions={<Search label="Find a server or group" value={search} onSearch={setSearch} />}
        >
          {servers.length > 0 ? (
            <Table
              rows={servers}
              keyOf={({ name }) => name}
              columns={[NAME, { title: 'Offers', cell: offerOf }, ADD]}
            />
          ) : (
            <Empty title="No server has this name.">
              <a href={href(['tools'], { search })}>Search the tools</a>
            </Empty>
          )}
        </Section>
        {groups.length > 0 && (
          <Section title="Groups">
            <Table
              rows={groups}
              keyOf={({ name }) => name}
              columns={[NAME, { title: 'Servers', cell: members }, ADD]}
            />
          </Section>
        )}
      </>
    );
  }

  return (
    <Page title="Your servers" lead="What your AI apps can use through this gateway.">
      <Loaded of={listed}>{({ endpoints }) => lists(endpoints)}</Loaded>
    </Page>
  );
}

function members({ servers }: Endpoint): string {
  const rest = servers.length - MAX_NAMED;
  return servers.slice(0, MAX_NAMED).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}
