import { useRef } from 'preact/hooks';
import { Button } from './form.tsx';
import { toast } from './toast.tsx';

/** Text with a button that copies it. `what` names it, as in "the key". */
export function Copyable({ text, what }: { text: string; what: string }) {
  const shown = useRef<HTMLPreElement>(null);

  async function copy() {
    // A page over plain HTTP has no clipboard unless it is on loopback.
    if (shown.current) getSelection()?.selectAllChildren(shown.current);
    try {
      await navigator.clipboard.writeText(text);
      toast(`Copied ${what}.`);
    } catch {
      toast('The browser does not let this page copy. The text is selected for you to copy.');
    }
  }

  return (
    <div class="copyable">
      <pre ref={shown}>{text}</pre>
      <Button aria-label={`Copy ${what}`} onClick={copy}>
        Copy
      </Button>
    </div>
  );
}
