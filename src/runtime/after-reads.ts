let waiting: (() => void)[] = [];

/**
 * Runs `step`, which must not throw, once the event loop has read every socket that is ready. Calls that wait here go
 * through each later step together, and a step that runs many times in a row finds its code in the CPU's cache.
 */
export function afterReads(step: () => void): void {
  if (waiting.push(step) === 1) setImmediate(runAll);
}

function runAll(): void {
  const steps = waiting;
  waiting = [];
  for (const step of steps) step();
}
