import { Select } from '../shared/components/fields.tsx';
import type { Reply } from '../shared/routes.ts';

export type Endpoint = Reply<'GET /me/endpoints'>['endpoints'][number];

interface Props {
  endpoints: readonly Endpoint[];
  value: string;
  onChoose: (name: string) => void;
}

/** A choice among a person's endpoints. One that the URL names and they do not have stays chosen, and is marked. */
export function EndpointChoice({ endpoints, value, onChoose }: Props) {
  const options = endpoints
    .toSorted((a, b) => a.kind.localeCompare(b.kind) || a.name.localeCompare(b.name))
    .map(
      ({ name, kind, title = name }) =>
        [name, { all: 'All your servers', group: `${name} (group)`, server: title }[kind]] as const,
    );
  if (!endpoints.some(({ name }) => name === value)) options.push([value, `${value} (not available)`]);
  return <Select label="Server or group" options={options} value={value} onChoose={onChoose} />;
}
