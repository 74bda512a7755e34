import { useState } from 'preact/hooks';
import { Checkbox, Search } from '../../shared/components/fields.tsx';
import { Button } from '../../shared/components/form.tsx';
import { Paged } from '../../shared/components/paged.tsx';
import { count, matches, whole } from '../../shared/format.ts';
import type { TestResult } from './findings.tsx';

export type Tool = TestResult['tools'][number];

const CHARACTERS_PER_TOKEN = 4;

/** A rough estimate of what a definition costs in a model's context. Each model's tokenizer differs. */
export const tokensOf = (definition?: object) =>
  definition ? Math.ceil(JSON.stringify(definition).length / CHARACTERS_PER_TOKEN) : 0;

/** A copy of `set`, with `items` added or removed. */
export function toggled(set: ReadonlySet<string>, items: string[], on: boolean): ReadonlySet<string> {
  const next = new Set(set);
  for (const item of items) next[on ? 'add' : 'delete'](item);
  return next;
}

/** The `include` setting that serves just the chosen tools, or `null` if that is all of them. */
export function includeOf(tools: Tool[], leftOut: ReadonlySet<string>): string[] | null {
  const chosen = tools.filter(({ name }) => !leftOut.has(name)).map(({ name }) => name);
  if (chosen.length === tools.length) return null;
  if (chosen.length === 0) throw new Error('Choose at least one tool.');
  return chosen;
}

interface Props {
  tools: Tool[];
  operations: TestResult['operations'];
  leftOut: ReadonlySet<string>;
  onChange: (leftOut: ReadonlySet<string>) => void;
}

/** Chooses which of a server's tools, or of an API's operations, are served. */
export function ToolPicker({ tools, operations, leftOut, onChange }: Props) {
  const [search, setSearch] = useState('');
  const definitionOf = ({ shown, original }: Tool) => shown ?? original;
  const routes = new Map(operations?.map(({ name, method, path, tags }) => [name, [method, path, ...tags].join(' ')]));
  const descriptionOf = (tool: Tool) =>
    [...new Set([routes.get(tool.name), definitionOf(tool)?.description])].filter(Boolean).join(' · ');
  const found = tools.filter((tool) => matches(search, tool.name, descriptionOf(tool)));
  const chosen = tools.filter(({ name }) => !leftOut.has(name));
  const tokens = chosen.reduce((sum, tool) => sum + tokensOf(definitionOf(tool)), 0);
  const choose = (some: Tool[], on: boolean) =>
    onChange(
      toggled(
        leftOut,
        some.map(({ name }) => name),
        !on,
      ),
    );

  return (
    <section aria-label="Tools to serve">
      <div class="head">
        <Search label="Find a tool" value={search} onSearch={setSearch} />
        <div class="actions">
          <Button onClick={() => choose(found, true)}>Select {search ? whole(found.length) : 'all'}</Button>
          <Button onClick={() => choose(found, false)}>Clear {search ? whole(found.length) : 'all'}</Button>
        </div>
      </div>
      <p role="status">
        {whole(chosen.length)} of {count(tools.length, 'tool')}. The list costs about {count(tokens, 'token')}.
      </p>
      <Paged items={found}>
        {(shown) => (
          <div class="card rows" hidden={shown.length === 0}>
            {shown.map((tool) => (
              <div key={tool.name}>
                <div class="head">
                  <Checkbox
                    label={<code>{tool.name}</code>}
                    checked={!leftOut.has(tool.name)}
                    onChange={(event) => choose([tool], event.currentTarget.checked)}
                  />
                  <small>{count(tokensOf(definitionOf(tool)), 'token')}</small>
                </div>
                <small class="clamped">{descriptionOf(tool)}</small>
              </div>
            ))}
          </div>
        )}
      </Paged>
    </section>
  );
}
