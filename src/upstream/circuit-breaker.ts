import { backoffMs } from '../runtime/backoff.ts';

/** A circuit breaker. After enough failures in a row, it lets one attempt through now and then until one succeeds. */
export class CircuitBreaker {
  /** The last failure, in words that are safe to show. */
  problem: string | undefined;
  private failures = 0;
  private tried = false;
  private openUntil = 0;

  constructor(private readonly threshold: number) {}

  get state(): 'unknown' | 'up' | 'failing' | 'down' {
    if (this.failures >= this.threshold) return 'down';
    if (this.problem !== undefined) return 'failing';
    return this.tried ? 'up' : 'unknown';
  }

  admit(): boolean {
    if (this.failures < this.threshold) return true;
    if (Date.now() < this.openUntil) return false;
    this.pause();
    return true;
  }

  succeeded(): void {
    this.tried = true;
    this.failures = 0;
    this.problem = undefined;
  }

  /** Only an `outage` counts toward the threshold: a bad reply may be one caller's doing, and must not stop the rest. */
  failed(problem: string, outage: boolean): void {
    this.problem = problem;
    if (outage && ++this.failures === this.threshold) this.pause();
  }

  private pause(): void {
    this.openUntil = Date.now() + backoffMs(this.failures - this.threshold + 1, 500, 2000);
  }
}
