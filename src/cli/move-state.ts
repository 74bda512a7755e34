import { cpSync, existsSync, lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { holdsState, POINTER, type StateLocation } from '../config/state-location.ts';
import { prepareStateDir, StateError } from '../state/state-dir.ts';
import { reasonOf } from '../telemetry/error-summary.ts';

/** Puts default state where it belongs, before `serve` opens it. Returns the folder to use, and what the log should say. */
export async function moveState({
  local,
  current,
  wanted,
}: StateLocation): Promise<{ folder: string; warning?: string }> {
  const pointer = join(local, POINTER);
  if (wanted === local) return { folder: local };
  if (current !== local && existsSync(pointer)) {
    if (existsSync(current)) return { folder: current };
    throw new StateError(
      `The state was moved to ${current}, which is gone. Restore it, or delete ${pointer} to start with none.`,
    );
  }
  const existed = holdsState(local);
  if (existed) {
    // It throws if a gateway is running on the folder.
    const { lockForServing } = await import('../state/store/embedded/serve-lock.ts');
    await (await lockForServing(local))();
  }
  try {
    if (existed) moveFolder(local, wanted);
    prepareStateDir(wanted);
  } catch (error) {
    return {
      folder: local,
      warning: `The state stays in ${local}, since it cannot go to ${wanted}: ${reasonOf(error)}`,
    };
  }
  mkdirSync(local, { recursive: true });
  writeFileSync(join(local, '.gitignore'), '*\n');
  writeFileSync(pointer, `${wanted}\n`, { flush: true });
  const warning = `The state has moved from ${local} to ${wanted}, out of the servers' reach. Back it up from there.`;
  return { folder: wanted, ...(existed && { warning }) };
}

/** At every moment one of the two folders holds the whole state. */
function moveFolder(from: string, to: string): void {
  if (lstatSync(from).isSymbolicLink()) throw new Error('it is a link');
  mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
  if (existsSync(to)) renameSync(to, `${to}.before-${Date.now()}`);
  const emptied = `${from}.moved`;
  try {
    renameSync(from, to);
    return;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EXDEV') throw error;
  }
  try {
    cpSync(from, to, { recursive: true });
    renameSync(from, emptied);
  } catch (error) {
    rmSync(to, { recursive: true, force: true });
    throw error;
  }
  rmSync(emptied, { recursive: true });
}
