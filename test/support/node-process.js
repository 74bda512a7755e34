import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { atExit, stoppable } from './cleanup.js';
import { until } from './until.js';

const TETHER = new URL('tether.js', import.meta.url).href;
const GRACE_MS = 5000;
/** Where a gateway with stdio servers keeps its default state, so that tests leave nothing in the real home. */
const STATE_HOME = join(tmpdir(), `portico-test-state-${randomUUID()}`);
atExit(() => rmSync(STATE_HOME, { recursive: true, force: true, maxRetries: 3 }));

/** A Node program that cannot outlive this process. It gets `env` and the path, and nothing else of ours. */
export class NodeProcess {
  stderr = '';
  running = true;

  /** `prefix` is a command to run it under, such as `['taskset', '-c', '0']`. Without `onLine`, stdout is dropped. */
  constructor(args, { env, cwd, prefix = [], onLine } = {}) {
    const [command, ...rest] = [...prefix, process.execPath, '--import', TETHER, ...args];
    this.child = spawn(command, rest, {
      cwd,
      env: { PATH: process.env.PATH, HOME: process.env.HOME, XDG_STATE_HOME: STATE_HOME, ...env },
      stdio: ['ignore', onLine ? 'pipe' : 'ignore', 'pipe', 'pipe'],
    });
    if (onLine) createInterface(this.child.stdout).on('line', onLine);
    this.child.stderr.setEncoding('utf8').on('data', (text) => {
      this.stderr += text;
    });
    const withdraw = atExit(() => this.child.kill('SIGKILL'));
    /** Resolves once all of its output has been read. */
    this.exited = once(this.child, 'close').then(([code, signal]) => {
      this.running = false;
      withdraw();
      return { code, signal };
    });
    this.stop = stoppable(async () => {
      const force = setTimeout(() => this.kill(), GRACE_MS);
      await this.kill('SIGTERM');
      clearTimeout(force);
    });
  }

  kill(signal = 'SIGKILL') {
    this.child.kill(signal);
    return this.exited;
  }

  /** Waits for `probe`, and fails at once, with the program's own words, if it exits first. */
  ready(probe) {
    const alive = () => {
      if (!this.running) throw new Error(`The process exited before it was ready:\n${this.stderr}`);
      return probe();
    };
    return until(alive, () => `the process to be ready:\n${this.stderr}`);
  }
}
