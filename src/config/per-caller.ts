import type { ServerEntry } from './schema/servers.ts';

/**
 * The placeholders whose values differ between callers. The loader leaves them in a server's entry as text, and they
 * are filled in when a process starts or a request is sent. With a second `$` in front, one is literal text.
 */
const PER_CALLER = /\$(\$?)\{(?:callerHome|(?:personal|input):([^{}]+))\}/g;

export interface CallerValues {
  readonly callerHome?: string;
  readonly personal?: Readonly<Record<string, string>>;
}

/** Fills in the placeholders that `values` has, and leaves the others. */
export function fillPerCaller(text: string, { callerHome, personal = {} }: CallerValues): string {
  const encode = encoderFor(text);
  return text.replace(PER_CALLER, (written, escaped: string, name: string | undefined) => {
    if (escaped) return written.slice(1);
    if (name === undefined) return callerHome ?? written;
    return Object.hasOwn(personal, name) ? encode(personal[name] as string) : written;
  });
}

/** A person's value stays one value inside JSON or a URL, and cannot add a member or name another host. */
function encoderFor(text: string): (value: string) => string {
  if (/^\s*(\{\s*"|\[\s*["{])/.test(text)) return (value) => JSON.stringify(value).slice(1, -1);
  return /^[a-z][a-z\d+.:-]*:\/\//i.test(text) ? encodeURIComponent : String;
}

export function personalNamesIn(text: string): string[] {
  return [...text.matchAll(PER_CALLER)].flatMap(([, escaped, name]) => (name && !escaped ? name : []));
}

export function withoutPersonal(text: string): string {
  return text.replace(PER_CALLER, (written, escaped: string, name?: string) => (name && !escaped ? '' : written));
}

/** Whether an entry uses the caller's home, and the names of the personal values that it uses. */
export function perCallerUses({ args, env, headers }: Pick<ServerEntry, 'args' | 'env' | 'headers'>) {
  const texts = [...args, ...Object.values(env), ...Object.values(headers)];
  const callerHome = texts.some((text) => /(?<!\$)\$\{callerHome\}/.test(text));
  return { callerHome, personal: [...new Set(texts.flatMap(personalNamesIn))] };
}

/** Protects literal text, such as a variable's value, from `fillPerCaller`. */
export function escapePerCaller(text: string): string {
  return text.replace(PER_CALLER, (written) => `$${written}`);
}
