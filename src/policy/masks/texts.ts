import { isUtf8 } from 'node:buffer';
import { MAX_DEPTH, scan, spaceEnd } from '../../json/scanner.ts';
import { decodeString } from '../../json/strings.ts';

/** Below these keys a server chooses every key and value. Elsewhere the protocol does. */
const FREE_FORM = new Set(['structuredContent', 'data', 'arguments', 'input', '_meta']);
/** Values that hosts act on, and that mean nothing once they are changed. */
const PROTOCOL_VALUE =
  /^(type|mimeType|role|resultType|requestState|taskId|status|method|mode|level|cacheScope|progressToken|nextCursor|lastModified|createdAt|lastUpdatedAt)$/;
const PROTOCOL_META = /^(progressToken$|traceparent$|io\.modelcontextprotocol\/)/;
const LOOKS_LIKE_JSON = /^\s*[[{]/;
const MAX_NESTED_DOCUMENTS = 8;
const QUOTE = 0x22;

/** A place in a document: a member or an item of its parent. */
export interface Place {
  readonly parent: Place | undefined;
  readonly key: string | number;
  readonly isFreeForm: boolean;
  /** How many items it has had so far. */
  items: number;
}

/** One key, string or number, and where its JSON is. */
export interface Slot {
  readonly form: 'key' | 'string' | 'number' | 'base64';
  readonly start: number;
  readonly end: number;
  readonly place: Place;
  readonly text: string;
  /** Present when the text is itself JSON, which is then masked value by value. */
  inner: Document | undefined;
}

export interface Document {
  readonly bytes: Buffer;
  readonly slots: Slot[];
}

/**
 * Everything in a message's `result`, `error` or `params` that may be masked. It throws unless `bytes` are JSON.
 * Keys and values of fewer than `minBytes`, with their quotes, are passed over.
 */
export function textsOf(bytes: Buffer, minBytes: number, nesting = 0): Document {
  const slots: Slot[] = [];
  const open: { place: Place; start: number; skipped: boolean }[] = [];
  const add = (form: Slot['form'], start: number, end: number, place: Place, text: string) =>
    slots.push({ form, start, end, place, text, inner: undefined });

  const enter = (start: number, keyStart: number, keyEnd: number): boolean => {
    const above = open.at(-1);
    const parent = above?.place;
    const inObject = above !== undefined && bytes[above.start] === 0x7b;
    const key = inObject ? decodeString(bytes, keyStart, keyEnd) : parent ? parent.items++ : '';
    const isFreeForm = parent ? parent.isFreeForm || FREE_FORM.has(key as string) : nesting > 0;
    const place = { parent, key, isFreeForm, items: 0 };
    const skipped =
      parent?.key === 'audience'
        ? !isFreeForm
        : inObject && belongsToProtocol(key as string, parent as Place, bytes[start] === QUOTE);
    if (inObject && parent?.isFreeForm && !skipped && keyEnd - keyStart >= minBytes)
      add('key', keyStart, keyEnd, place, key as string);
    open.push({ place, start, skipped });
    return !skipped;
  };

  const leave = (end: number): void => {
    const { place, start, skipped } = open.pop() as (typeof open)[number];
    const first = bytes[start] as number;
    if (skipped || end - start < minBytes) return;
    if (first !== QUOTE) {
      if (place.isFreeForm && first <= 0x39) add('number', start, end, place, bytes.toString('latin1', start, end));
    } else if (place.key === 'blob' && !place.isFreeForm) {
      const decoded = Buffer.from(decodeString(bytes, start, end), 'base64');
      if (isUtf8(decoded)) add('base64', start, end, place, decoded.toString());
    } else add('string', start, end, place, decodeString(bytes, start, end));
  };

  const end = scan(bytes, spaceEnd(bytes, 0), { enter, leave, knownEnd: () => undefined }, false, MAX_DEPTH);
  if (spaceEnd(bytes, end) < bytes.length) throw new Error('More text follows the JSON value.');
  // Scans cannot overlap, so this waits for the end of the outer one.
  for (const slot of slots) if (slot.form !== 'key') slot.inner = innerDocument(slot.text, minBytes, nesting + 1);
  return { bytes, slots };
}

/** The slots that hold plain text, in order, from documents at any depth. */
export function plainSlots({ slots }: Document, found: Slot[] = []): Slot[] {
  for (const slot of slots) {
    if (slot.inner) plainSlots(slot.inner, found);
    else found.push(slot);
  }
  return found;
}

export function pathOf(place: Place): (string | number)[] {
  return place.parent ? [...pathOf(place.parent), place.key] : [];
}

function belongsToProtocol(key: string, parent: Place, isString: boolean): boolean {
  if (parent.isFreeForm) return parent.key === '_meta' && !parent.parent?.isFreeForm && PROTOCOL_META.test(key);
  // In a content block, `data` is an image or a sound.
  const isMedia = key === 'data' && (parent.key === 'content' || parent.parent?.key === 'content');
  // The link of a URL elicitation is for the person's browser.
  const isLink = key === 'url' && parent.key === 'params';
  return isString && (isMedia || isLink || PROTOCOL_VALUE.test(key));
}

function innerDocument(text: string, minBytes: number, nesting: number): Document | undefined {
  if (nesting > MAX_NESTED_DOCUMENTS || !LOOKS_LIKE_JSON.test(text)) return undefined;
  try {
    return textsOf(Buffer.from(text), minBytes, nesting);
  } catch {
    return undefined;
  }
}
