import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { waitAtMost } from '../../../runtime/timeout.ts';
import { environmentOf } from './environment.ts';
import type { Launch } from './launch.ts';

const HAS_GROUPS = process.platform !== 'win32';
const GRACE_MS = 1000;

/**
 * Waits for the end of its input, which comes when the gateway dies in any way. Then it ends the group `$0`, and
 * removes the temporary folder `$1`.
 */
const WATCHDOG = 'read line; kill -s TERM -- "-$0" && sleep 2 && kill -s KILL -- "-$0"; [ -z "$1" ] || rm -rf -- "$1"';

/** A program and all that it starts, which `npx` and `uvx` make the usual case. None of it outlives the gateway. */
export class ProcessGroup {
  readonly leader: ChildProcessWithoutNullStreams;
  /** Resolves with how the leader ended, to finish the sentence "The server ...". */
  readonly exited: Promise<{ how: string; cause?: Error }>;
  private readonly watchdog: ChildProcess | undefined;
  private stopping: Promise<void> | undefined;
  private readonly temp: string | undefined;

  constructor({ command, args, env, cwd, temp }: Launch) {
    this.temp = temp;
    this.leader = spawn(command, args, { cwd, env, detached: HAS_GROUPS, windowsHide: true });
    this.exited = new Promise((resolve) => {
      this.leader.on('error', (cause) => resolve({ how: 'could not be started', cause }));
      this.leader.on('exit', (code, signal) => resolve({ how: `exited with ${signal ?? `code ${code}`}` }));
    });
    const { pid } = this.leader;
    if (!HAS_GROUPS || pid === undefined) return;
    const apart = { detached: true, env: environmentOf({}, process.env) };
    this.watchdog = spawn('/bin/sh', ['-c', WATCHDOG, String(pid), temp ?? ''], {
      ...apart,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    // An image with no shell has no watchdog. There the container's end takes the group with it.
    this.watchdog.on('error', () => {});
  }

  /** Lifecycle, "Shutdown": the end of its input, then SIGTERM, then SIGKILL. */
  stop(): Promise<void> {
    this.stopping ??= this.escalate();
    return this.stopping;
  }

  private async escalate(): Promise<void> {
    this.leader.stdin?.end();
    await waitAtMost(this.exited, GRACE_MS);
    this.signal('SIGTERM');
    await waitAtMost(this.exited, GRACE_MS);
    this.signal('SIGKILL');
    await waitAtMost(this.exited, GRACE_MS);
    // What cannot be removed is left to the system's own cleaning of temporary files.
    if (this.temp) await rm(this.temp, { recursive: true, force: true }).catch(() => {});
    this.watchdog?.kill('SIGKILL');
  }

  private signal(signal: NodeJS.Signals): void {
    const { pid } = this.leader;
    try {
      if (pid !== undefined) process.kill(HAS_GROUPS ? -pid : pid, signal);
    } catch {
      // The whole group has exited.
    }
  }
}
