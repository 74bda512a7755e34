import { useEffect, useState } from 'preact/hooks';

const SHOWN_MS = 5000;
let show: (toast: { message: string }) => void = () => {};

/** Confirms an action, at the foot of the window and to screen readers. */
export const toast = (message: string) => show({ message });

export function Toasts() {
  const [current, setCurrent] = useState<{ message: string }>();
  show = setCurrent;
  useEffect(() => {
    const timer = setTimeout(() => setCurrent(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [current]);
  return (
    <div id="toast" role="status">
      {current && <p>{current.message}</p>}
    </div>
  );
}
