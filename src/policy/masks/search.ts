import type { RE2JS } from 're2js';
import { DerivedText, type Detector, type Finding, merged } from './finding.ts';
import type { Slot } from './texts.ts';

/** JSON's escapes, at any depth of quoting. Logs and cut-off documents have them, and are no JSON as a whole. */
const ESCAPE = /\\{1,64}(?:u([\da-fA-F]{4})|([nrt/"]))/g;
const ESCAPED: Record<string, string> = { n: '\n', r: '\r', t: '\t', '/': '/', '"': '"' };

export interface Searches {
  readonly detectors: ReadonlyMap<string, Detector>;
  readonly patterns: ReadonlyMap<string, RE2JS>;
  /** How long the patterns may take in all. */
  readonly timeoutMs: number;
}

/** What there is to mask in each slot that has anything. */
export function search(slots: readonly Slot[], searches: Searches): Map<Slot, Finding[]> {
  const found = new Map<Slot, Finding[]>();
  const add = (slot: Slot, finding: Finding) => {
    if (finding.start < finding.end) found.get(slot)?.push(finding) ?? found.set(slot, [finding]);
  };
  if (searches.detectors.size > 0) detect(slots, searches, add);
  if (searches.patterns.size > 0) match(slots, searches, add);
  for (const [slot, findings] of found) found.set(slot, merged(findings));
  return found;
}

type Add = (slot: Slot, finding: Finding) => void;

/** The built-in detectors read all the texts as one, which is faster and shows them each value's key. */
function detect(slots: readonly Slot[], { detectors }: Searches, add: Add): void {
  const joined = slots
    .map(({ text, place }, i) => (slots[i + 1]?.place === place ? `${text}":` : `${text}"\n`))
    .join('');
  const unescaped = joined.includes('\\') ? withoutEscapes(joined) : undefined;
  const text = String(unescaped ?? joined);
  const origin = (position: number) => unescaped?.originOf(position) ?? position;
  const findings: Finding[] = [];
  for (const [kind, find] of detectors)
    find(text, (start, end) => findings.push({ kind, start: origin(start), end: origin(end) }));

  let [index, offset] = [0, 0];
  for (const { kind, start, end } of merged(findings)) {
    while (offset + (slots[index] as Slot).text.length + 2 <= start) offset += (slots[index++] as Slot).text.length + 2;
    const slot = slots[index] as Slot;
    add(slot, { kind, start: start - offset, end: Math.min(end - offset, slot.text.length) });
  }
}

/** An operator's pattern reads one text at a time, so that `^`, `$` and `.*` stay within it. */
function match(slots: readonly Slot[], { patterns, timeoutMs }: Searches, add: Add): void {
  const deadline = performance.now() + timeoutMs;
  for (const [kind, pattern] of patterns) {
    for (const slot of slots) {
      if (!pattern.test(slot.text)) continue;
      const matcher = pattern.matcher(slot.text);
      while (matcher.find()) {
        add(slot, { kind, start: matcher.start(), end: matcher.end() });
        // Each search is linear, but some patterns read on to the end of the text for every match.
        if (performance.now() > deadline) throw new Error(`The pattern "${kind}" took over ${timeoutMs} ms.`);
      }
    }
  }
}

function withoutEscapes(text: string): DerivedText {
  const plain = new DerivedText();
  let at = 0;
  for (const { 0: sequence, 1: hex, 2: letter = '', index } of text.matchAll(ESCAPE)) {
    plain.add(text.slice(at, index), at);
    plain.add(hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPED[letter] as string), index);
    at = index + sequence.length;
  }
  plain.add(text.slice(at), at);
  return plain;
}
