/** The wait before the next attempt. It doubles with each failure, and jitter keeps replicas out of step. */
export function backoffMs(failures: number, firstMs = 100, longestMs = 10_000): number {
  return Math.min(firstMs * 2 ** Math.max(failures - 1, 0), longestMs) * (0.75 + Math.random() / 4);
}
