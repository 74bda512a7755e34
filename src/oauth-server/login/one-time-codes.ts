import { randomInt } from 'node:crypto';
import type { State } from '../../state/state.ts';

/** Crockford's base 32, which leaves out the letters that look like digits. Twelve of them make 60 bits. */
const ALPHABET = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';
export const CODE_MINUTES = 10;
const REPEAT_MS = 10_000;
/** The same as that of `portico token` and `portico code`. */
const DEFAULT_USER = 'admin';

/** Codes that sign a person in when there is no provider. Only someone with access to the gateway can make one. */
export class OneTimeCodes {
  constructor(private readonly state: Pick<State, 'vault' | 'keys'>) {}

  async issue(user: string): Promise<string> {
    const group = () => Array.from({ length: 4 }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
    const code = `${group()}-${group()}-${group()}`;
    await this.state.vault.put(this.keyOf(code), user, CODE_MINUTES * 60_000);
    return code;
  }

  /** Prints a code for whoever watches the terminal. A log that is collected must never get one. */
  async announce(): Promise<void> {
    if (!process.stderr.isTTY) return;
    console.error(`A sign-in has begun. If it is yours, enter this code: ${await this.issue(DEFAULT_USER)}`);
  }

  /** The user whose code it is. The same `form` may send it again for a moment, as a double click does, and no other. */
  async redeem(code: string, form: string): Promise<string | undefined> {
    const { vault } = this.state;
    const key = this.keyOf(code);
    const user = await vault.get(key);
    if (user === undefined) return undefined;
    const usedBy = `${key}:used`;
    if (await vault.swap(usedBy, undefined, form, CODE_MINUTES * 60_000)) await vault.put(key, user, REPEAT_MS);
    else if ((await vault.get(usedBy)) !== form) return undefined;
    return user;
  }

  private keyOf(code: string): string {
    const plain = code.toUpperCase().replace(/[\s-]/g, '').replaceAll('O', '0').replace(/[IL]/g, '1');
    return `one-time-code:${this.state.keys.digest('one-time-code', plain)}`;
  }
}
