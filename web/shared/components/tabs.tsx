import type { ComponentChildren } from 'preact';

interface Props {
  label: string;
  /** Each is a value and its label. */
  options: readonly (readonly [string, ComponentChildren])[];
  value: string;
}

/** The parts of a page. Each is a link, so it has a URL of its own. */
export function Tabs({ label, options, value, hrefOf }: Props & { hrefOf: (value: string) => string }) {
  return (
    <nav class="tabs" aria-label={label}>
      {options.map(([each, text]) => (
        <a key={each} href={hrefOf(each)} aria-current={each === value ? 'page' : undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}

/** A choice among a few short values, such as periods. */
export function Choices({ label, options, value, onChoose }: Props & { onChoose: (value: string) => void }) {
  return (
    <fieldset class="choices" aria-label={label}>
      {options.map(([each, text]) => (
        <button key={each} type="button" aria-pressed={each === value} onClick={() => onChoose(each)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}
