import type { GuardEntry } from '../../config/schema/policy.ts';
import type { Json } from '../../json/json.ts';
import { lazy } from '../../runtime/lazy.ts';
import { Selector } from '../selector.ts';
import type { Answer, Guard, GuardRequest } from './guard.ts';

/** A built-in guard, which masks secrets and personal data. Its libraries load when it first sees a message. */
export class MaskGuard implements Guard {
  readonly selector: Selector;
  private readonly masker = lazy(async () => (await import('../masks/masker.ts')).Masker.load(this.entry));

  constructor(
    readonly label: string,
    readonly entry: GuardEntry,
  ) {
    this.selector = new Selector(entry);
  }

  async check({ call: { record }, body, findTool }: GuardRequest): Promise<Answer> {
    const outputSchema = async (): Promise<Json | undefined> => (await findTool?.())?.get('outputSchema');
    const masked = await (await this.masker()).mask(body, outputSchema);
    if (!masked) return { action: 'allow' };
    const counts = new Map(Object.entries(record.masked ?? {}));
    for (const [kind, count] of masked.counts) counts.set(kind, (counts.get(kind) ?? 0) + count);
    record.masked = Object.fromEntries(counts);
    return { action: 'rewrite', body: masked.body };
  }
}
