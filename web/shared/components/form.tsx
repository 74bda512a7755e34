import type { ComponentChildren, ComponentProps, TargetedSubmitEvent } from 'preact';
import { useState } from 'preact/hooks';
import { Notice } from './status.tsx';

type Kind = 'plain' | 'primary' | 'danger' | 'quiet';

export function Button({ kind = 'plain', ...rest }: ComponentProps<'button'> & { kind?: Kind }) {
  return <button type="button" class={kind} {...rest} />;
}

export function Submit({ kind = 'primary', ...rest }: ComponentProps<'button'> & { kind?: Kind }) {
  return <button type="submit" class={kind} {...rest} />;
}

/** A form's fields by name, trimmed. An unticked box is absent. The button that was pressed counts, if it has a name. */
export type Values = Record<string, string | undefined>;

export interface FormProps {
  /** What it throws is shown in the form, which keeps what was typed. */
  onSubmit: (values: Values) => unknown;
  /** The buttons. */
  actions: ComponentChildren;
  children?: ComponentChildren;
}

export function Form({ onSubmit, actions, children }: FormProps) {
  const [problem, setProblem] = useState<string>();

  async function submit(event: TargetedSubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    event.stopPropagation();
    const form = event.currentTarget;
    // Set at once, not by a render, so that a double click submits once.
    if (form.ariaBusy) return;
    form.ariaBusy = 'true';
    setProblem(undefined);
    const fields = [...new FormData(form, event.submitter)];
    try {
      await onSubmit(Object.fromEntries(fields.map(([name, value]) => [name, String(value).trim()])));
    } catch (error) {
      setProblem((error as Error).message);
    }
    form.ariaBusy = null;
  }

  return (
    <form onSubmit={submit}>
      {children}
      <div role="alert">{problem && <Notice tone="bad">{problem}</Notice>}</div>
      <div class="actions">{actions}</div>
    </form>
  );
}

/** Reads a field that holds a JSON object, or throws an error that names the field. An empty field is `{}`. */
export function objectIn(text: string | undefined, label: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text || '{}');
  } catch (error) {
    const cause = /[“”]/.test(text ?? '') ? 'Use straight quotes (") for the curly ones.' : (error as Error).message;
    throw new Error(`${label} must be JSON. ${cause}`);
  }
  if (value === null || typeof value !== 'object' || Array.isArray(value))
    throw new Error(`${label} must be a JSON object.`);
  return value as Record<string, unknown>;
}

/** Reads a field that holds a list, separated by commas or lines. */
export function listIn(text = ''): string[] {
  return text
    .split(/[,\n]/)
    .map((item) => item.trim())
    .filter(Boolean);
}
