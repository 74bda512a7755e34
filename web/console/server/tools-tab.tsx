import { useState } from 'preact/hooks';
import { api } from '../../shared/api.ts';
import { Search } from '../../shared/components/fields.tsx';
import { Form, Submit } from '../../shared/components/form.tsx';
import { Empty, Loaded, Loading } from '../../shared/components/loaded.tsx';
import { Section } from '../../shared/components/page.tsx';
import { Badge, Notice } from '../../shared/components/status.tsx';
import { toast } from '../../shared/components/toast.tsx';
import { matches } from '../../shared/format.ts';
import { go, hrefWith, useParam, usePlace } from '../../shared/location.ts';
import { useApi } from '../../shared/use-api.ts';
import { useMe } from '../me.ts';
import { Findings, type TestResult } from '../servers/findings.tsx';
import type { Server } from '../servers/health.tsx';
import { includeOf, ToolPicker } from '../servers/tool-picker.tsx';
import { OverrideEditor } from './override-editor.tsx';
import type { EditProps } from './settings-tab.tsx';
import { Terms } from './terms.tsx';

export function ToolsTab({ server, onChanged }: EditProps) {
  const { tool, choose } = usePlace().params;
  const mayChange = useMe().mayChange(server.name);
  if (mayChange && (tool || choose)) return <Editor key={tool} tool={tool} server={server} onChanged={onChanged} />;
  return (
    <>
      <ToolList server={server} mayChange={mayChange} />
      <Reasons title="Withheld" remark="Hosts are not shown these" items={server.withheld} />
      <Reasons
        title="Overrides with no effect"
        remark="The server lacks what they name"
        items={server.unusedOverrides}
      />
    </>
  );
}

function ToolList({ server: { tools, checking, entry }, mayChange }: { server: Server; mayChange: boolean }) {
  const [search, setSearch] = useParam('search');
  if (checking) return <Loading what="Asking the server" />;
  if (!tools)
    return <Empty title="Its tools are not known">It has not answered, or lists them only to a person.</Empty>;
  if (tools.length === 0) return <Empty title="It offers no tools" />;

  const found = tools.filter(({ name, description }) => matches(search, name, description));
  const actions = (
    <>
      <Search label="Find a tool" value={search} onSearch={setSearch} />
      {mayChange && (
        <a class="button plain" href={hrefWith({ choose: 'tools' })}>
          Choose tools
        </a>
      )}
    </>
  );
  return (
    <Section title="Tools" actions={actions}>
      {entry.include && <small class="clamped">It serves only: {entry.include.join(', ')}</small>}
      {entry.exclude && <small class="clamped">It leaves out: {entry.exclude.join(', ')}</small>}
      {found.length === 0 ? (
        <Empty title="No tool matches" />
      ) : (
        <Terms items={found}>
          {({ name, description }) => [
            <>
              <code>{mayChange ? <a href={hrefWith({ tool: name })}>{name}</a> : name}</code>{' '}
              {Object.hasOwn(entry.tools ?? {}, name) && <Badge tone="accent">Overridden</Badge>}
            </>,
            description,
          ]}
        </Terms>
      )}
    </Section>
  );
}

function Reasons({ title, remark, items }: { title: string; remark: string; items: Server['withheld'] }) {
  if (items.length === 0) return null;
  return (
    <Section title={title} actions={<small>{remark}</small>}>
      <Terms items={items}>{({ name, reason }) => [<code key="name">{name || '(no name)'}</code>, reason]}</Terms>
    </Section>
  );
}

/** Asks the server for its whole definitions, and then edits one tool's overrides or the choice of tools. */
function Editor({ server, tool, onChanged }: EditProps & { tool?: string }) {
  const params = { server: server.name };
  const preview = useApi('POST /servers/:server/test', { params, body: {} });
  const list = hrefWith({ tool: undefined, choose: undefined });
  async function save(changes: Record<string, unknown>) {
    await api('PATCH /servers/:server', { params, body: changes });
    await onChanged();
    toast('Saved.');
    go(list);
  }
  return (
    <Section title={tool ? `Overrides of ${tool}` : 'Choose tools'} actions={<a href={list}>Back to the list</a>}>
      <Loaded of={preview} what="Asking the server">
        {(result) => {
          if (result.tools.length === 0) return <Findings result={result} />;
          if (!tool) return <Choice result={result} server={server} save={save} />;
          if (!result.tools.some(({ name }) => name === tool)) return <Empty title="The server has no such tool" />;
          return <OverrideEditor server={server} name={tool} tools={result.tools} save={save} />;
        }}
      </Loaded>
    </Section>
  );
}

function Choice(props: {
  server: Server;
  result: TestResult;
  save: (changes: Record<string, unknown>) => Promise<void>;
}) {
  const { server, result, save } = props;
  const tools = result.tools.filter(({ original }) => original);
  const [leftOut, setLeftOut] = useState<ReadonlySet<string>>(
    new Set(tools.filter(({ shown, problems }) => !shown && problems.length === 0).map(({ name }) => name)),
  );
  const { include = [], exclude = [] } = server.entry;
  const patterns = [...include, ...exclude].filter((each) => /\*|^tag:/.test(each));
  return (
    <Form onSubmit={() => save({ include: includeOf(tools, leftOut), exclude: null })} actions={<Submit>Save</Submit>}>
      {patterns.length > 0 && (
        <Notice tone="warn">Saving replaces the patterns {patterns.join(', ')} with what you choose here.</Notice>
      )}
      <ToolPicker tools={tools} operations={result.operations} leftOut={leftOut} onChange={setLeftOut} />
      <small>Unless you choose them all, tools that the server adds later are not served.</small>
    </Form>
  );
}
