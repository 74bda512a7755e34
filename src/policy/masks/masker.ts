import { RE2JS } from 're2js';
import type { GuardEntry } from '../../config/schema/policy.ts';
import { Json } from '../../json/json.ts';
import type { Detector } from './finding.ts';
import { findCards, findEmails, findIbans } from './personal-data.ts';
import { Placeholders } from './placeholders.ts';
import { type Searches, search } from './search.ts';
import { loadSecretDetector } from './secrets.ts';
import { type Document, type Place, pathOf, plainSlots, type Slot, textsOf } from './texts.ts';

const DETECTORS = { emails: findEmails, cards: findCards, ibans: findIbans };
/** Nothing shorter than `"a@b.co"` or the key `"secret"` matters to them, and most keys and numbers are shorter. */
const MIN_DETECTABLE_BYTES = 8;

export interface Masked {
  readonly body: Json;
  /** How many values of each kind were replaced. */
  readonly counts: ReadonlyMap<string, number>;
}

/** Replaces private values in a message, and leaves every other byte of it as it was. */
export class Masker {
  private constructor(private readonly searches: Searches) {}

  static async load({ mask = [], patterns = {}, timeout }: GuardEntry): Promise<Masker> {
    const detectors = new Map<string, Detector>();
    for (const kind of mask) detectors.set(kind, kind === 'secrets' ? await loadSecretDetector() : DETECTORS[kind]);
    const compiled = Object.entries(patterns).map(([name, pattern]) => [name, RE2JS.compile(pattern)] as const);
    return new Masker({ detectors, patterns: new Map(compiled), timeoutMs: timeout });
  }

  /** `undefined` when there is nothing to mask. The tool's output schema is asked for only if it matters. */
  async mask(body: Json, outputSchema?: () => Promise<Json | undefined>): Promise<Masked | undefined> {
    const document = textsOf(body.bytes, this.searches.patterns.size > 0 ? 0 : MIN_DETECTABLE_BYTES);
    const found = search(plainSlots(document), this.searches);
    if (found.size === 0) return undefined;
    const isStructured = [...found.keys()].some(({ place }) => pathOf(place).includes('structuredContent'));
    const placeholders = new Placeholders(isStructured ? await outputSchema?.() : undefined);
    const texts = new Map<Slot, string>();
    const counts = new Map<string, number>();
    for (const [slot, findings] of found) {
      const text = placeholders.textFor(slot, findings);
      if (text === undefined) continue;
      texts.set(slot, text);
      for (const { kind } of findings) counts.set(kind, (counts.get(kind) ?? 0) + 1);
    }
    const bytes = rewritten(document, texts);
    return bytes && { body: Json.read(bytes), counts };
  }
}

/** The document with the new texts in their slots, or `undefined` if none is in it. */
function rewritten({ bytes, slots }: Document, texts: ReadonlyMap<Slot, string>): Buffer | undefined {
  const parts: Buffer[] = [];
  const maskedKeys = new Map<Place | undefined, number>();
  let at = 0;
  for (const slot of slots) {
    let text = slot.inner ? rewritten(slot.inner, texts)?.toString() : texts.get(slot);
    if (text === undefined) continue;
    if (slot.form === 'key') {
      // The keys of one object have to differ.
      const count = (maskedKeys.get(slot.place.parent) ?? 0) + 1;
      maskedKeys.set(slot.place.parent, count);
      if (count > 1) text += ` ${count}`;
    }
    if (slot.form === 'base64') text = Buffer.from(text).toString('base64');
    parts.push(bytes.subarray(at, slot.start), Buffer.from(slot.form === 'number' ? text : JSON.stringify(text)));
    at = slot.end;
  }
  return parts.length > 0 ? Buffer.concat([...parts, bytes.subarray(at)]) : undefined;
}
