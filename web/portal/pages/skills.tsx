import { Loaded } from '../../shared/components/loaded.tsx';
import { Page } from '../../shared/components/page.tsx';
import { Badge } from '../../shared/components/status.tsx';
import { useApi } from '../../shared/use-api.ts';
import { Filters, Results, useSearch } from '../search.tsx';

export function SkillsPage() {
  const query = useSearch();
  const found = useApi('GET /me/skills', { query });
  return (
    <Page
      title="Skills"
      lead="Instructions for a kind of task. A host that supports skills loads one when it is needed."
    >
      <Filters label="Search skills" />
      <Loaded of={found}>
        {({ skills, ...rest }) => (
          <Results noun="skill" query={query} {...rest}>
            {skills.map(({ server, name, uri, description }) => (
              <li key={`${server} ${uri}`}>
                <div class="title">
                  <strong>{name}</strong>
                  <Badge tone="plain">{server}</Badge>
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
