import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  title: string;
  /** Buttons or a remark, opposite the title. */
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

let isFirstPage = true;

/** One page. When it replaces another it takes the focus, as a page that the browser loads would. */
export function Page(props: Props & { lead?: ComponentChildren; back?: { href: string; label: string } }) {
  const { title, lead, actions, back, children } = props;
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    document.title = title === 'Portico' ? title : `${title} · Portico`;
    if (!isFirstPage) {
      scrollTo(0, 0);
      heading.current?.focus({ preventScroll: true });
    }
    isFirstPage = false;
  }, [title]);
  return (
    <div class="page">
      <div class="head">
        <div>
          {back && (
            <a class="back" href={back.href}>
              {back.label}
            </a>
          )}
          <h1 tabIndex={-1} ref={heading}>
            {title}
          </h1>
          {lead && <div class="lead">{lead}</div>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

export function Section({ title, actions, children }: Props) {
  return (
    <section aria-label={title}>
      <div class="head">
        <h2>{title}</h2>
        {actions && <div class="actions">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

/** Terms and their values, side by side in a card. Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  const given = Object.entries(facts).filter(([, value]) => value || value === 0);
  return (
    <dl class="card facts">
      {given.map(([term, value]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
