import { Copyable } from '../shared/components/copyable.tsx';
import { Select } from '../shared/components/fields.tsx';
import { Empty, Loaded } from '../shared/components/loaded.tsx';
import { Page, Section } from '../shared/components/page.tsx';
import { Hosts } from '../shared/hosts.tsx';
import { useParam } from '../shared/location.ts';
import { POLL_MS, useApi } from '../shared/use-api.ts';
import { endpointOptions } from './endpoints.ts';

export function ConnectPage() {
  const gateway = useApi('GET /gateway', {}, { pollMs: POLL_MS });
  const [chosen, choose] = useParam('endpoint');
  const options = endpointOptions(gateway.data?.endpoints, chosen);
  return (
    <Page
      title="Connect"
      lead="Give a host one address. It finds the sign-in by itself."
      actions={gateway.data && <Select label="Endpoint" options={options} value={chosen} onChoose={choose} />}
    >
      <Loaded of={gateway}>
        {({ endpoints }) => {
          const endpoint = endpoints.find(({ name }) => name === chosen);
          if (!endpoint) return <Empty title="There is no such endpoint">It may have been removed.</Empty>;
          return (
            <>
              <Hosts url={endpoint.url} name={chosen} />
              <Section title="A host without OAuth">
                <div class="card padded notices">
                  <p class="muted">
                    Have it send “Authorization: Bearer” with a key, or with the output of this command on the gateway.
                  </p>
                  <Copyable text="portico token --user user-a@example.com" what="the command" />
                </div>
              </Section>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
