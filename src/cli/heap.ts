import { setFlagsFromString } from 'node:v8';

/** V8 reads these settings anew at each collection, so they can be changed in a process that runs. */
export function tuneHeap(): void {
  // After one burst of calls V8 would take their objects for long-lived, and make all later ones in the old generation.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Buffers count toward the next full collection. With V8's margin for a small heap, every few large messages cause one.
  setFlagsFromString('--heap-growing-percent=200');
  // Node 24 also starts one after every 64 MB of buffers, unless they are counted that way. Node 20 lacks the setting.
  if (process.versions.node.startsWith('24.')) setFlagsFromString('--external-memory-accounted-in-global-limit');
}
