import type { ComponentChildren } from 'preact';

export type Tone = 'good' | 'warn' | 'bad' | 'plain' | 'accent' | 'violet';

interface Props {
  tone: Tone;
  children: ComponentChildren;
}

export const Badge = ({ tone, children }: Props) => <span class={`badge ${tone}`}>{children}</span>;

/** A coloured dot and a word. */
export const Status = ({ tone, children }: Props) => <span class={`status ${tone}`}>{children}</span>;

export const Notice = ({ tone, children }: Props) => <div class={`notice ${tone}`}>{children}</div>;
