import type { Detector } from './finding.ts';

/** Latin, Greek and Cyrillic. Scripts that are written without spaces would take the words around an address along. */
const LETTERS = 'a-z\\u00c0-\\u024f\\u0370-\\u052f';
/** It starts at the `@`, which is rare, and looks back from there. In a URL the `@` is often spelled `%40`. */
const EMAIL = new RegExp(
  `(@|%40)(?<=([${LETTERS}\\d_][${LETTERS}\\d_.%+'-]{0,63})\\1)((?:[${LETTERS}\\d-]{1,63}\\.){1,8}[${LETTERS}]{2,24})`,
  'gi',
);
/** `icon@2x.png`, `getty@tty1.service` and `package@1.2.x`. */
const NO_DOMAIN = /\.(png|jpe?g|gif|svg|webp|js|css|json|tgz|log|service)$|^v?\d+\.[\dx]+[.-]/i;

export const findEmails: Detector = (text, report) => {
  for (const { 0: match, 2: local = '', 3: domain = '', index } of text.matchAll(EMAIL)) {
    if (local !== 'git' && !NO_DOMAIN.test(domain)) report(index - local.length, index + match.length);
  }
};

/** One run of digits, or the groups in which cards are printed. It is no part of a word, a decimal or a UUID. */
const CARD =
  /[2-6]\d{3}(?<![a-z\d]\d{4}|\d\.\d{4}|[\da-f]{4}-\d{4})(?:\d{9,15}|([ \u00a0-])(?:\d{4}\1\d{4}\1\d{4}(\1\d{3}(?!\d))?|\d{6}\1\d{4,5}))(?![a-z\d]|\.\d|-[\da-f]{4})/gi;
/** Prefixes and lengths of Visa, Mastercard, Mir, American Express, Diners Club, JCB, Discover, UnionPay and Maestro. */
const ISSUED =
  /^(4\d{15}(\d{3})?|(5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}(\d\d)?|(35\d\d|6011|6[245]\d\d|50[123][08]|6304|67[56]\d)\d{12,15})$/;

export const findCards: Detector = (text, report) => {
  CARD.lastIndex = 0;
  for (let match = CARD.exec(text); match; match = CARD.exec(text)) {
    // Three more digits may be the end of a long number, or the security code after a usual one.
    const { 0: whole, 2: tail = '', index } = match;
    const found = [whole, whole.slice(0, whole.length - tail.length)].some((each) => isCard(each.replace(/\D/g, '')));
    if (found) report(index, index + whole.length);
    else CARD.lastIndex = index + 4;
  }
};

/** By its issuer's prefix and the Luhn check digit. */
function isCard(digits: string): boolean {
  if (!ISSUED.test(digits)) return false;
  const weighted = [...digits].reverse().map((digit, i) => Number(digit) * (1 + (i % 2)));
  return weighted.reduce((sum, value) => sum + (value > 9 ? value - 9 : value), 0) % 10 === 0;
}

/** The countries of the IBAN registry (ISO 13616), by the length of their numbers. */
const COUNTRIES = {
  15: 'NO',
  16: 'BE',
  18: 'DK FI FK FO GL NL SD',
  19: 'MK SI',
  20: 'AT BA EE KZ LT LU MN XK',
  21: 'CH HR LI LV',
  22: 'BG BH CR DE GB GE IE ME RS VA',
  23: 'AE GI IL IQ OM SO TL',
  24: 'AD CZ ES MD PK RO SA SE SK TN VG',
  25: 'LY PT ST',
  26: 'IS TR',
  27: 'BI DJ FR GR IT MC MR SM',
  28: 'AL AZ BY CY DO GT HN HU LB NI PL SV',
  29: 'BR EG PS QA UA',
  30: 'JO KW MU YE',
  31: 'MT SC',
  32: 'LC',
  33: 'RU',
};
const IBAN_REST = new Map(
  Object.entries(COUNTRIES).flatMap(([length, countries]) => {
    const rest = new RegExp(`(?:[ \\u00a0-]?[a-z\\d]){${Number(length) - 4}}(?![a-z\\d])`, 'iy');
    return countries.split(' ').map((country) => [country, rest] as const);
  }),
);
const IBAN_HEAD = /\d\d(?<=(?<![a-z\d])([a-z]{2})\d\d)/gi;

export const findIbans: Detector = (text, report) => {
  for (const { 0: check, 1: letters = '', index } of text.matchAll(IBAN_HEAD)) {
    const rest = IBAN_REST.get(letters.toUpperCase());
    if (!rest) continue;
    rest.lastIndex = index + 2;
    const [account] = rest.exec(text) ?? [];
    if (account && mod97(account.replace(/\W/g, '') + letters + check) === 1) report(index - 2, rest.lastIndex);
  }
};

/** ISO 7064, in which a letter counts as two digits. */
function mod97(characters: string): number {
  const values = [...characters].map((character) => Number.parseInt(character, 36));
  return values.reduce((rest, value) => (rest * (value > 9 ? 100 : 10) + value) % 97, 0);
}
