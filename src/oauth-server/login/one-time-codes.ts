import { randomInt } from 'node:crypto';
import type { State } from '../../state/state.ts';

/** Crockford's base 32, which leaves out the letters that look like digits. Twelve of them make 60 bits. */
const ALPHABET = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';
export const CODE_MINUTES = 10;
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

  /** The user whose code it was. */
  redeem(code: string): Promise<string | undefined> {
    return this.state.vault.take(this.keyOf(code));
  }

  private keyOf(code: string): string {
    const plain = code.toUpperCase().replace(/[\s-]/g, '').replaceAll('O', '0').replace(/[IL]/g, '1');
    return `one-time-code:${this.state.keys.digest('one-time-code', plain)}`;
  }
}
