import type { ServerEntry } from './schema/servers.ts';

/**
 * The placeholders whose values differ between callers. The loader leaves them in a server's entry as text, and they
 * are filled in when a process starts or a request is sent. With a second `$` in front, one is literal text.
 */
const PER_CALLER = /\$(\$?)\{(?:callerHome|personal:([^{}]+))\}/g;

export interface CallerValues {
  readonly callerHome?: string;
  readonly personal?: Readonly<Record<string, string>>;
}

/** Fills in the placeholders that `values` has, and leaves the others. */
export function fillPerCaller(text: string, { callerHome, personal = {} }: CallerValues): string {
  return text.replace(PER_CALLER, (written, escaped: string, name: string | undefined) => {
    if (escaped) return written.slice(1);
    if (name === undefined) return callerHome ?? written;
    return Object.hasOwn(personal, name) ? (personal[name] as string) : written;
  });
}

/** Whether an entry uses the caller's home, and the names of the personal values that it uses. */
export function perCallerUses({ args, env, headers }: Pick<ServerEntry, 'args' | 'env' | 'headers'>) {
  const texts = [...args, ...Object.values(env), ...Object.values(headers)];
  const names = texts.flatMap((text) =>
    [...text.matchAll(PER_CALLER)].flatMap(([, escaped, name]) => (escaped ? [] : [name])),
  );
  return { callerHome: names.includes(undefined), personal: [...new Set(names.filter((name) => name !== undefined))] };
}

/** Protects literal text, such as a variable's value, from `fillPerCaller`. */
export function escapePerCaller(text: string): string {
  return text.replace(PER_CALLER, (written) => `$${written}`);
}
