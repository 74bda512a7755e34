import { useState } from 'preact/hooks';
import { send } from '../../shared/api.ts';
import { Button } from '../../shared/components/form.tsx';
import { toast } from '../../shared/components/toast.tsx';

const TIMEOUT_MS = 600_000;

/** Downloads every row of a query. A plain link could not carry the admin token. */
export function CsvButton({ of, query }: { of: 'calls' | 'events' | 'usage'; query: object }) {
  const [isBusy, setBusy] = useState(false);
  async function download() {
    if (isBusy) return;
    setBusy(true);
    try {
      const response = await send(`GET /${of}`, { query: { ...query, format: 'csv' }, timeoutMs: TIMEOUT_MS });
      const href = URL.createObjectURL(await response.blob());
      Object.assign(document.createElement('a'), { href, download: `portico-${of}.csv` }).click();
      URL.revokeObjectURL(href);
    } catch (error) {
      toast(`The download failed. ${(error as Error).message}`);
    }
    setBusy(false);
  }
  return <Button onClick={download}>{isBusy ? 'Downloading…' : 'Download CSV'}</Button>;
}
