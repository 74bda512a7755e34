import type { ComponentChildren, ComponentProps } from 'preact';
import { useId } from 'preact/hooks';

interface Labelled {
  label: string;
  hint?: ComponentChildren;
}

const VERBATIM = { autocomplete: 'off', autocapitalize: 'off', spellcheck: false } as const;

/** Ties a label and a hint to the control that `children` makes. */
export function Field(props: Labelled & { children: (ties: { id: string }) => ComponentChildren }) {
  const { label, hint, children } = props;
  const id = useId();
  const ties = { id, 'aria-describedby': hint ? `${id}-hint` : undefined };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children(ties)}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Input({ label, hint, ...rest }: Labelled & ComponentProps<'input'>) {
  return (
    <Field label={label} hint={hint}>
      {(ties) => <input {...VERBATIM} {...ties} {...rest} />}
    </Field>
  );
}

export function TextArea({ label, hint, ...rest }: Labelled & ComponentProps<'textarea'>) {
  return (
    <Field label={label} hint={hint}>
      {(ties) => <textarea rows={2} {...VERBATIM} {...ties} {...rest} />}
    </Field>
  );
}

interface SelectProps extends Labelled {
  name?: string;
  /** Each is a value and its label. */
  options: readonly (readonly [string, string])[];
  /** Give `value` and `onChoose` to hold the choice yourself, or else `initial`. */
  value?: string;
  onChoose?: (value: string) => void;
  initial?: string;
}

export function Select({ label, hint, name, options, value, initial, onChoose }: SelectProps) {
  return (
    <Field label={label} hint={hint}>
      {(ties) => (
        <select {...ties} name={name} value={value} onChange={(event) => onChoose?.(event.currentTarget.value)}>
          {options.map(([each, text]) => (
            <option key={each} value={each} {...(each === initial && { defaultSelected: true })}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function Checkbox({ label, ...rest }: { label: ComponentChildren } & ComponentProps<'input'>) {
  return (
    <label class="check">
      <input {...({ type: 'checkbox', ...rest } as ComponentProps<'input'>)} />
      {label}
    </label>
  );
}

/** A box that filters a list as one types. */
export function Search({ label, value, onSearch }: { label: string; value: string; onSearch: (text: string) => void }) {
  return (
    <input
      {...VERBATIM}
      class="search"
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onInput={(event) => onSearch(event.currentTarget.value)}
      onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()}
    />
  );
}
