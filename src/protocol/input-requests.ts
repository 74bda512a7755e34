import type { Json } from '../json/json.ts';

export const ELICIT = 'elicitation/create';

/** The requests that a server may make of a host, and the capability that each needs. */
const NEEDS = new Map([
  [ELICIT, 'elicitation'],
  ['sampling/createMessage', 'sampling'],
  ['roots/list', 'roots'],
]);

export const MAX_INPUT_REQUESTS = 64;

/**
 * `inputResponses` holds only results, but a legacy host may answer a legacy server with an error. An input request
 * that has this key takes one, as the value of this key in its response. It is used only between the two bridges.
 */
export const HOST_ERROR = 'portico/error';

export function isInputRequest(method: string): boolean {
  return NEEDS.has(method);
}

/** What `capabilities` lacks to answer an input request, in the form of `requiredCapabilities`. */
export function lacking(capabilities: Json | undefined, method: string, params?: Json): object | undefined {
  const name = NEEDS.get(method) as string;
  const capability = capabilities?.get(name);
  const part = partNeeded(name, params);
  // Elicitation, "Capabilities": an empty object means forms alone.
  const has = part === 'form' ? capability?.get('form') || !capability?.get('url') : !part || capability?.get(part);
  return capability?.isObject && has ? undefined : { [name]: part ? { [part]: {} } : {} };
}

function partNeeded(name: string, params: Json | undefined): string | undefined {
  if (name === 'elicitation') return params?.get('mode')?.string === 'url' ? 'url' : 'form';
  return name === 'sampling' && params?.get('tools') ? 'tools' : undefined;
}
