import { Loaded } from '../../shared/components/loaded.tsx';
import { Page } from '../../shared/components/page.tsx';
import { Badge } from '../../shared/components/status.tsx';
import { href } from '../../shared/location.ts';
import { useApi } from '../../shared/use-api.ts';
import { Filters, Results, useSearch } from '../search.tsx';

export function ToolsPage() {
  const query = useSearch();
  const found = useApi('GET /me/tools', { query });
  return (
    <Page title="Tools" lead="Open a tool to read what it takes, and to try it.">
      <Filters label="Search tools" />
      <Loaded of={found}>
        {({ tools, ...rest }) => (
          <Results noun="tool" query={query} {...rest}>
            {tools.map(({ server, name, title, description, readOnly }) => (
              <li key={`${server}/${name}`}>
                <div class="title">
                  <a href={href(['tools', server, name])}>{name}</a>
                  {title && <span class="muted">{title}</span>}
                  <Badge tone="plain">{server}</Badge>
                  {readOnly && <Badge tone="good">Read-only</Badge>}
                </div>
                <p class="summary">{description}</p>
              </li>
            ))}
          </Results>
        )}
      </Loaded>
    </Page>
  );
}
