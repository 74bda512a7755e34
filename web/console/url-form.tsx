import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Form, type Values } from '../shared/components/form.tsx';
import { go, hrefWith, usePlace } from '../shared/location.ts';

interface Props {
  /** Parameters to change along with the fields. It may throw to refuse them. */
  also?: (values: Values) => Values;
  actions: ComponentChildren;
  /** Fields that take their default values from the URL's parameters of the same names. */
  children: ComponentChildren;
}

/** A form that is submitted to the URL, so that its values survive a reload and follow Back. */
export function UrlForm({ also, actions, children }: Props) {
  const card = useRef<HTMLDivElement>(null);
  const { params } = usePlace();
  useLayoutEffect(() => card.current?.querySelector('form')?.reset(), [JSON.stringify(params)]);
  return (
    <div class="card padded filters" ref={card}>
      <Form onSubmit={(values) => go(hrefWith({ ...values, ...also?.(values) }))} actions={actions}>
        <div class="fields">{children}</div>
      </Form>
    </div>
  );
}
