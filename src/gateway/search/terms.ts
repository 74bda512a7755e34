import { createRequire } from 'node:module';
import { stem } from 'porter2';

const require = createRequire(import.meta.url);
/** About a hundred words such as "the", which say nothing, and a thousand such as "find", which say little. */
const STOP_WORDS = new Set<string>(require('stopword').eng);
const COMMON_WORDS = new Set<string>(require('stopwords-en'));
const WEIGHTS = { stopWord: 0.05, commonWord: 0.4, prefix: 0.3, character: 0.3 };
/** Words that start alike are often related where stemming does not join them: "finance" and "financial". */
const PREFIX_LENGTH = 4;

const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const LETTER = String.raw`[\p{L}\p{N}\p{M}]`;
const WORD = new RegExp(`((?:(?=${LETTER})[${UNSPACED}])+)|(?:(?![${UNSPACED}])${LETTER})+`, 'gu');
const CAMEL_CASE = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu;
const ACCENTS = /(?<=[\p{sc=Latin}\p{sc=Greek}])\p{M}+/gu;

/** `weight` says how much a match on the term should count, when it is in a query. */
export type TermVisitor = (term: string, weight: number) => void;

/**
 * Splits text into the terms by which it is found. Scripts that put no spaces between words are matched by pairs of
 * characters, which needs no dictionary.
 */
export function forEachTerm(text: string, visit: TermVisitor): void {
  const plain = text.normalize('NFKD').replace(ACCENTS, '').normalize('NFC');
  for (const [word, unspaced] of plain.replace(CAMEL_CASE, ' ').toLowerCase().matchAll(WORD)) {
    if (unspaced) {
      const characters = [...word];
      for (const [i, character] of characters.entries()) {
        visit(character, WEIGHTS.character);
        if (i > 0) visit(characters[i - 1] + character, 1);
      }
    } else if (STOP_WORDS.has(word)) visit(word, WEIGHTS.stopWord);
    else {
      const weight = COMMON_WORDS.has(word) ? WEIGHTS.commonWord : 1;
      const root = stem(word);
      visit(root, weight);
      if (root.length >= PREFIX_LENGTH) visit(`${root.slice(0, PREFIX_LENGTH)}*`, weight * WEIGHTS.prefix);
    }
  }
}

/** A tool's whole name as one term, so that asking for it by name finds it first. */
export function exactTerm(name: string): string {
  return `=${name.toLowerCase()}`;
}
