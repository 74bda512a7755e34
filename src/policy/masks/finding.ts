/** A stretch of a text that is to be masked. */
export interface Finding {
  readonly start: number;
  readonly end: number;
  /** As the config names it: `emails`, or the name of a pattern. */
  readonly kind: string;
}

/** Reports each stretch of the text that holds a value of its kind, in any order. */
export type Detector = (text: string, report: (start: number, end: number) => void) => void;

/** In order, with those that overlap made one. */
export function merged(findings: readonly Finding[]): Finding[] {
  const result: Finding[] = [];
  for (const next of findings.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const last = result.at(-1);
    if (!last || next.start >= last.end) result.push(next);
    else if (next.end > last.end) result[result.length - 1] = { ...last, end: next.end };
  }
  return result;
}

/** A text put together from stretches of another, which knows where each of its positions came from. */
export class DerivedText {
  private readonly parts: string[] = [];
  private readonly starts: number[] = [];
  private readonly origins: number[] = [];
  private length = 0;

  add(text: string, origin: number): void {
    this.parts.push(text);
    this.starts.push(this.length);
    this.origins.push(origin);
    this.length += text.length;
  }

  toString(): string {
    return this.parts.join('');
  }

  originOf(position: number): number {
    let [low, high] = [0, this.starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((this.starts[middle] as number) <= position) low = middle;
      else high = middle - 1;
    }
    return (this.origins[low] as number) + position - (this.starts[low] as number);
  }
}
