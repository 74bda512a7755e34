import { useEffect, useState } from 'preact/hooks';

const PAUSE_MS = 150;

/** The text once it has stopped changing, so that typing a word sends one request. */
export function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
