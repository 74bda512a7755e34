import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Button, Form, type FormProps, type Values } from './form.tsx';

interface Props {
  title: string;
  onClose: () => void;
  children?: ComponentChildren;
}

/** A modal dialog, open for as long as it is rendered. Closing it returns the focus to where it was. */
export function Dialog({ title, onClose, children }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  // The event also comes after the dialog has been removed, when `onClose` would act on whatever replaced it.
  return (
    <dialog ref={ref} aria-label={title} onClose={(event) => event.currentTarget.isConnected && onClose()}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

/** A form in a dialog, with a Cancel button. It closes once `onSubmit` has succeeded. */
export function FormDialog({ title, onClose, onSubmit, actions, children }: Props & FormProps) {
  const submit = async (values: Values) => {
    await onSubmit(values);
    onClose();
  };
  return (
    <Dialog title={title} onClose={onClose}>
      <Form
        onSubmit={submit}
        actions={
          <>
            <Button onClick={onClose}>Cancel</Button>
            {actions}
          </>
        }
      >
        {children}
      </Form>
    </Dialog>
  );
}
