import { type Keys, randomId } from '../keys.ts';
import { StateError } from '../state-dir.ts';
import type { Store } from '../store/store.ts';
import type { Resealed } from '../vault.ts';

const FORMAT = 1;
const PURPOSE = 'table';
// The tag keeps every table in the same Cluster slot as the versions, so that both change in one step.
export const VERSIONS = '{tables}:versions';
export const ROWS = '{tables}:rows:';

/** An entry as it is stored. With neither `value` nor `sealed`, it marks a deletion. */
export interface Row {
  /** It grows with each change to the entry. */
  readonly revision: number;
  readonly expiresAt?: number | undefined;
  readonly value?: unknown;
  readonly sealed?: string;
}

/** The stored form of one table. */
export class TableRows {
  constructor(
    readonly name: string,
    private readonly store: Store,
    private readonly keys: Keys,
  ) {}

  read(): Promise<Map<string, string>> {
    return this.store.fields(ROWS + this.name);
  }

  /** Also changes the table's version, which makes every replica read it again. */
  swap(field: string, expected: string | undefined, next: string | undefined): Promise<boolean> {
    const stamp = { key: VERSIONS, field: this.name, value: randomId() };
    return this.store.swapField({ key: ROWS + this.name, field, expected, next }, stamp);
  }

  encode(key: string, { revision, expiresAt, value }: Row, seal: boolean): string {
    const content =
      seal && value !== undefined
        ? { sealed: this.keys.seal(PURPOSE, this.binding(key), JSON.stringify(value)) }
        : { value };
    return JSON.stringify({ format: FORMAT, revision, expiresAt, ...content });
  }

  /** A sealed row that does not open has no `value`. */
  decode(key: string, text: string): Row {
    const row: Row & { format: number } = JSON.parse(text);
    if (row.format !== FORMAT) {
      throw new StateError(`The table "${this.name}" was written by a newer Portico (format ${row.format}). Upgrade.`);
    }
    if (row.sealed === undefined) return row;
    const plain = this.keys.open(PURPOSE, this.binding(key), row.sealed);
    return { ...row, value: plain && JSON.parse(plain.toString()) };
  }

  async reseal(tally: Resealed): Promise<void> {
    for (const [key, text] of await this.read()) {
      const row = this.decode(key, text);
      if (row.sealed === undefined) continue;
      if (row.value === undefined) tally.unreadable++;
      else if (await this.swap(key, text, this.encode(key, row, true))) tally.resealed++;
    }
  }

  private binding(key: string): string {
    return JSON.stringify([this.name, key]);
  }
}
