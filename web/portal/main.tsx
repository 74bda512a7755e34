import { render } from 'preact';
import { Page } from '../shared/components/page.tsx';
import { Shell } from '../shared/components/shell.tsx';

render(
  <Shell name="Portal" links={[]}>
    <Page title="Portico" lead="One address for all your MCP servers.">
      <a href="connections">Your connected accounts</a>
    </Page>
  </Shell>,
  document.body,
);
