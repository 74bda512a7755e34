import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page } from '../../shared/components/page.tsx';
import { Hosts } from '../../shared/hosts.tsx';
import { useParam } from '../../shared/location.ts';
import { useApi } from '../../shared/use-api.ts';
import { EndpointChoice } from '../endpoints.tsx';

export function ConnectPage() {
  const [name, setName] = useParam('endpoint');
  const listed = useApi('GET /me/endpoints');
  return (
    <Page
      title="Add to a host"
      lead="A host is an app in which you use AI. Give it one address, and it asks you to sign in."
    >
      <Loaded of={listed}>
        {({ endpoints }) => {
          const chosen = endpoints.find((endpoint) => endpoint.name === name);
          return (
            <>
              <div class="filters">
                <EndpointChoice endpoints={endpoints} value={name} onChoose={setName} />
              </div>
              {chosen ? (
                <Hosts url={chosen.url} name={name} />
              ) : (
                <Empty title="You have no server or group of this name.">Check the address, or choose another.</Empty>
              )}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
