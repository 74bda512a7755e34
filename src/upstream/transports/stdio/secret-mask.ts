import { escape as escapeUrl, unescape as unescapeUrl } from 'node:querystring';
import type { ServerEntry } from '../../../config/schema/servers.ts';
import { secretsOf } from '../../../config/secrets.ts';

const HIDDEN = '[hidden]';
/** A shorter value is hidden only where it is a whole word, or it would blot out parts of everything. */
const ANYWHERE_LENGTH = 8;
const NO_SECRET = /^(.{0,3}|true|false|none|null|trace|debug|info|warn|warning|error|production|development)$/i;
const SECRET_FLAG = /^-[\w-]*(key|token|secret|password|passwd|credential|auth|header)s?(=|$)/i;

/** Hides an entry's secrets, and its caller's personal values, in what its process prints. */
export class SecretMask {
  private readonly secrets: string[];
  private readonly pattern: RegExp | undefined;

  constructor(entry: ServerEntry, personal: Readonly<Record<string, string>> = {}) {
    const values = [...secretsOf(entry), ...secretArguments(entry.args), ...Object.values(personal)];
    const forms = values.flatMap(partsOf).flatMap((part) => (NO_SECRET.test(part) ? [] : spellingsOf(part)));
    this.secrets = [...new Set(forms)].sort((a, b) => b.length - a.length);
    const patterns = this.secrets.map((secret) => {
      const literal = secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
      return secret.length >= ANYWHERE_LENGTH ? literal : `(?<![A-Za-z0-9])${literal}(?![A-Za-z0-9])`;
    });
    this.pattern = patterns.length > 0 ? new RegExp(patterns.join('|'), 'g') : undefined;
  }

  /** Text that was `cut` short may end in the middle of a secret. */
  apply(text: string, cut: boolean): string {
    const masked = this.pattern ? text.replace(this.pattern, HIDDEN) : text;
    if (!cut) return masked;
    for (let at = Math.max(0, masked.length - (this.secrets[0]?.length ?? 0)); at < masked.length; at++) {
      const end = masked.slice(at);
      if (this.secrets.some((secret) => secret.startsWith(end))) return `${masked.slice(0, at)}…`;
    }
    return `${masked}…`;
  }
}

/** The values of flags such as `--api-key`, and the passwords of URLs. */
function secretArguments(args: readonly string[]): string[] {
  return args.flatMap((arg, index) => {
    if (!SECRET_FLAG.test(arg)) return passwordsIn(arg);
    return arg.includes('=') ? arg.slice(arg.indexOf('=') + 1) : (args[index + 1] ?? []);
  });
}

/** A program may print only a part: a line of a key, the token after `Bearer`, a URL's password, a string of JSON. */
function partsOf(value: string): string[] {
  const lines = value.split(/[\r\n]+/).map((line) => line.trim());
  const tokens = [...value.matchAll(/\b(?:Bearer|Basic|Token) ([^\s"]+)|:\s*"([^"]{8,})"/gi)];
  return [value, ...lines, ...passwordsIn(value), ...tokens.map((match) => match[1] ?? (match[2] as string))];
}

function passwordsIn(text: string): string[] {
  return [...text.matchAll(/:\/\/[^\s/:@]*:([^\s/]+)@/g)].flatMap(([, password = '']) => [
    password,
    unescapeUrl(password),
  ]);
}

/** As it is, and inside JSON, a URL or base64. */
function spellingsOf(secret: string): string[] {
  const base64 = Buffer.from(secret).toString('base64').replace(/=+$/, '');
  return [secret, JSON.stringify(secret).slice(1, -1), escapeUrl(secret), base64];
}
