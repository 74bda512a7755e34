/** The candidate that `word` is most likely a typo for, if any is close. */
export function closest(word: string, candidates: readonly string[]): string | undefined {
  const written = fold(word);
  let best: string | undefined;
  let least = written.length > 5 ? 3 : 2;
  for (const candidate of candidates) {
    const meant = fold(candidate);
    const edits = Math.abs(meant.length - written.length) < least ? distance(written, meant) : least;
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best;
}

/** The end of a message about a word that is not among the candidates. */
export function suggest(word: string, candidates: readonly string[]): string {
  const meant = closest(word, candidates);
  if (meant !== undefined) return `Did you mean "${meant}"?`;
  return candidates.length > 0 ? `Choose from: ${candidates.join(', ')}.` : 'There are none.';
}

function fold(word: string): string {
  return word.toLowerCase().replace(/[-_\s]/g, '');
}

/** Insertions, deletions, replacements and swaps of neighbours. */
function distance(a: string, b: string): number {
  const table: number[] = [];
  const at = (i: number, j: number) => (i === 0 || j === 0 ? i + j : (table[i * (b.length + 1) + j] as number));
  for (let i = 1; i <= a.length; i++) {
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const replaced = swapped ? at(i - 2, j - 2) + 1 : at(i - 1, j - 1) + Number(a[i - 1] !== b[j - 1]);
      table[i * (b.length + 1) + j] = Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, replaced);
    }
  }
  return at(a.length, b.length);
}
