import type { Json } from '../../json/json.ts';
import { APPS_EXTENSION } from '../../protocol/methods.ts';

/**
 * The capabilities to declare to a legacy server: those that the host declared and the gateway can carry. Hosts that
 * spell the same thing differently get the same text, and so the same session.
 */
export function clientCapabilitiesOf(declared: Json, allowed: { roots: boolean; rootChanges: boolean }): string {
  const pick = (name: string, parts: string[]) => {
    const capability = declared.get(name);
    const present = parts.filter((part) => capability?.get(part));
    return capability?.isObject ? Object.fromEntries(present.map((part) => [part, {}])) : undefined;
  };
  const listChanged = (allowed.rootChanges && declared.get('roots')?.get('listChanged')?.isTrue) || undefined;
  const apps = declared.get('extensions')?.get(APPS_EXTENSION);
  return JSON.stringify({
    elicitation: pick('elicitation', ['form', 'url']),
    sampling: pick('sampling', ['context', 'tools']),
    roots: allowed.roots && declared.get('roots')?.isObject ? { listChanged } : undefined,
    extensions: apps && { [APPS_EXTENSION]: apps.parse() },
  });
}
