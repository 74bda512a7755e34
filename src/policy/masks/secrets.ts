import { DerivedText, type Detector } from './finding.ts';

/** Every token that a rule looks for has at least this many token characters in a row, and ordinary words do not. */
const MIN_TOKEN_LENGTH = 20;
/** How much of the text before a token the rules get to see, such as `aws_secret_access_key = `. */
const CONTEXT_LENGTH = 48;
const IS_TOKEN_CHARACTER = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[\w+/=.~-]/.test(String.fromCharCode(code))),
);

/**
 * Comments in a server's text must not switch masking off. The other rules need a file, or look for what the patterns
 * below find in more forms.
 */
const UNUSED_RULES = /-(filter-comments|gcp|privatekey|basicauth|database-connection-string)$/;

/** Tokens that secretlint 12.0 has no rule for: Stripe, Google, JWTs, and the values of `Authorization`. */
const MORE_TOKENS =
  /\b(?:(?:[sr]k_(?:live|test)|whsec)_[A-Za-z\d]{20,}|AIza[\w-]{35}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{28}|sk-(?:ant|proj|svcacct)-[\w-]{20,})|(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*|(?<=\b(?:[Bb]earer|Basic) )(?=[\w+/.~-]{0,64}\d)[\w+/.~-]{20,}=*/g;

/** A key of any kind, also when it is encrypted or cut short. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s{1,9}[\w-]{1,20}: [^\n"]{1,80}){0,4}\s{0,99}[A-Za-z\d+/]{20}[A-Za-z\d+/=\s]*(?:-----END [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?/g;

/** Passwords that are known by their place: in a URL of any scheme, or assigned to a telling name. */
const IN_URL = /:\/\/[^\s:@/"]{0,128}:([^\s@/"\\]{3,256})(?=@)/g;
const ASSIGNED =
  /(?:passw(?:or)?d|secret(?:[_-]?key)?|api[_-]?key|(?:access|refresh|auth|session|api)[_-]?token)["']? {0,8}[:=] {0,8}["']?([^\s"'`\\,;&<>(){}[\]]{8,512})(?![^\s"'`\\,;&<>)}\]])/gi;
const EXAMPLE = /^[$%{<*[]|^(pass(w(or)?d)?|pwd|secret|x+|bar|token|\w+\d\d?Array)$/i;
/** Code assigns variables, members and types to such names. A real value mixes letters with digits. */
const MIXED = /^(?![a-z_$][\w$]*\??\.[a-z_$])(?=.*\d)(?=.*[a-z])/i;

/** Loads secretlint's recommended rules. */
export async function loadSecretDetector(): Promise<Detector> {
  const { rules } = await import('@secretlint/secretlint-rule-preset-recommend');
  let reported: { value: string; from: number }[] = [];
  // A rule passes the secret to its message. Some rules' ranges only say where their match begins.
  const context = {
    createTranslator: () => (id: string, values: Record<string, string>) =>
      id === 'AWSAccountID' ? undefined : Object.values(values)[0],
    report: ({ message, range }: { message: string | undefined; range: [number, number] }) =>
      message && reported.push({ value: message, from: range[0] }),
  };
  const handlers = rules
    .filter(({ meta }) => !UNUSED_RULES.test(meta.id))
    .map((rule) => rule.create(context as never, { enableIDScanRule: true }));

  const findTokens: Detector = (content, report) => {
    for (const handler of handlers) handler.file?.({ content } as never);
    for (const { value, from } of reported) {
      const start = content.indexOf(value, from);
      report(start, start + value.length);
    }
    reported = [];
    for (const { 0: token, index } of content.matchAll(MORE_TOKENS)) report(index, index + token.length);
  };

  return (text, report) => {
    const excerpts = aroundTokens(text);
    const content = String(excerpts);
    if (content) findTokens(content, (start, end) => report(excerpts.originOf(start), excerpts.originOf(end - 1) + 1));
    for (const { 0: key, index } of text.matchAll(PRIVATE_KEY)) report(index, index + key.trimEnd().length);
    for (const pattern of [IN_URL, ASSIGNED]) {
      for (const { 0: match, 1: value = '', index } of text.matchAll(pattern)) {
        const end = index + match.length;
        if (!EXAMPLE.test(value) && (pattern === IN_URL || MIXED.test(value))) report(end - value.length, end);
      }
    }
  };
}

/** The parts of a text where a token could be. Some thirty patterns then read those, and not all of it. */
function aroundTokens(text: string): DerivedText {
  const isToken = (at: number) => IS_TOKEN_CHARACTER[text.charCodeAt(at)] === 1;
  const excerpts = new DerivedText();
  let taken = 0;
  for (let probe = MIN_TOKEN_LENGTH - 1; probe < text.length; probe += MIN_TOKEN_LENGTH) {
    if (!isToken(probe)) continue;
    let [start, end] = [probe, probe + 1];
    while (start > 0 && isToken(start - 1)) start--;
    while (end < text.length && isToken(end)) end++;
    probe = end;
    if (end - start < MIN_TOKEN_LENGTH) continue;
    const from = Math.max(taken, start - CONTEXT_LENGTH);
    taken = end + 1;
    excerpts.add(text.slice(from, taken), from);
  }
  return excerpts;
}
