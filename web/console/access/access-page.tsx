import { Input, Search, Select } from '../../shared/components/fields.tsx';
import { listIn, objectIn, Submit, type Values } from '../../shared/components/form.tsx';
import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Page } from '../../shared/components/page.tsx';
import { Paged } from '../../shared/components/paged.tsx';
import { Notice } from '../../shared/components/status.tsx';
import { matches } from '../../shared/format.ts';
import { useParam, usePlace } from '../../shared/location.ts';
import { useApi } from '../../shared/use-api.ts';
import { endpointOptions } from '../endpoints.ts';
import { UrlForm } from '../url-form.tsx';
import { type Caller, ExplainDialog } from './explain-dialog.tsx';
import { ServerAccess } from './server-access.tsx';

function callerIn({ user = '', groups, scopes = '', client, claims }: Values): Caller {
  if (!user) throw new Error('Name the user, by their e-mail address or their subject.');
  return {
    user,
    groups: listIn(groups),
    scopes: scopes.match(/[^\s,]+/g) ?? [],
    client: client || undefined,
    claims: objectIn(claims, 'Other claims'),
  };
}

/** A link may hold a caller that the form would have refused. */
function validCallerIn(values: Values): Caller | undefined {
  try {
    return callerIn(values);
  } catch {
    return undefined;
  }
}

export function AccessPage() {
  const { params } = usePlace();
  const { endpoint = '', server } = params;
  const [search, setSearch] = useParam('search');
  const gateway = useApi('GET /gateway');
  const caller = validCallerIn(params);
  const preview = useApi('POST /preview', { body: caller && { caller, endpoint } }, { skip: !caller });
  const check = (values: Values) => {
    // Asking about the same caller again leaves the URL as it is, and should still bring a fresh answer.
    if (JSON.stringify(callerIn(values)) === JSON.stringify(caller)) preview.reload();
    return {};
  };
  const field = (name: string) => ({ name, defaultValue: params[name] ?? '' });

  return (
    <Page title="Access" lead="What a caller would see, and which step decides.">
      <UrlForm also={check} actions={<Submit>Show access</Submit>}>
        <Input label="User" {...field('user')} required placeholder="user-a@example.com" />
        <Input label="Groups" {...field('groups')} placeholder="sales, support" />
        <Input label="Scopes" {...field('scopes')} placeholder="mcp crm" />
        <Input label="Client" {...field('client')} />
        <Input label="Other claims" {...field('claims')} placeholder='{"roles": ["admin"]}' />
        <Select
          label="Endpoint"
          name="endpoint"
          options={endpointOptions(gateway.data?.endpoints, endpoint)}
          initial={endpoint}
        />
      </UrlForm>
      {caller ? (
        <Loaded of={preview}>
          {({ revoked, servers }) => {
            const found = servers.flatMap((each) => {
              const items = each.items.filter(({ name }) => matches(search, each.server, name));
              return items.length > 0 || matches(search, each.server) ? { ...each, items } : [];
            });
            return (
              <>
                {revoked && (
                  <Notice tone="bad">
                    <strong>{caller.user} is revoked, and sees nothing.</strong> This is what they would see otherwise.
                  </Notice>
                )}
                <Search label="Find a server or tool" value={search} onSearch={setSearch} />
                {found.length === 0 && <Empty title={search ? 'Nothing matches' : 'This endpoint has no servers'} />}
                <Paged items={found} size={10}>
                  {(shown) => shown.map((each) => <ServerAccess key={each.server} access={each} revoked={revoked} />)}
                </Paged>
              </>
            );
          }}
        </Loaded>
      ) : (
        <Empty title="Describe a caller">No token is made, and no server is called in their name.</Empty>
      )}
      {caller && server && <ExplainDialog caller={caller} endpoint={endpoint} server={server} />}
    </Page>
  );
}
