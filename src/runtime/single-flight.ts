/** Runs one piece of work at a time for each key. Whoever asks while it runs gets the same promise. */
export class SingleFlight<Value> {
  private readonly running = new Map<string, Promise<Value>>();

  run(key: string, work: () => Promise<Value>): Promise<Value> {
    const running = this.running.get(key);
    if (running) return running;
    const started: Promise<Value> = work().finally(() => this.running.get(key) === started && this.forget(key));
    this.running.set(key, started);
    return started;
  }

  /** The work that is running, if any. */
  get(key: string): Promise<Value> | undefined {
    return this.running.get(key);
  }

  /** Makes the next `run` start afresh, for when the running work's result is already out of date. */
  forget(key: string): void {
    this.running.delete(key);
  }
}
