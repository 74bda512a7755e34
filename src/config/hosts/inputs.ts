import { isMapping, listOf, type Mapping, mappingOf } from '../tree.ts';

/** The entry, with the labels that VS Code's `inputs` give to the `${input:…}` that it uses. */
export function withInputLabels(entry: Mapping, inputs: unknown): Mapping {
  const texts = JSON.stringify([entry.env, entry.headers]);
  const used = listOf(inputs)
    .filter(isMapping)
    .filter(({ id }) => texts.includes(`\${input:${id}}`));
  if (used.length === 0) return entry;
  const labels = used.map(({ id, description, password, options }) => {
    const choices = listOf(options).map((option) => mappingOf(option).value ?? option);
    const help = choices.length > 0 ? { help: literal(`One of: ${choices.join(', ')}`) } : {};
    const label = description ? { label: literal(String(description)) } : {};
    return [id, { ...label, ...help, secret: password === true }];
  });
  return { ...entry, personal: { ...Object.fromEntries(labels), ...mappingOf(entry.personal) } };
}

function literal(text: string): string {
  return text.replaceAll('${', () => '$${');
}
