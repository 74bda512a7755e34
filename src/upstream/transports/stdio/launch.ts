import type { UpstreamContext } from '../../upstream.ts';
import { environmentOf } from './environment.ts';

/** How one process is started. */
export interface Launch {
  readonly command: string;
  readonly args: string[];
  readonly env: NodeJS.ProcessEnv;
  readonly cwd: string | undefined;
  /** Its private temporary folder, to be removed when it ends. */
  readonly temp: string | undefined;
}

export function prepareLaunch({ entry }: UpstreamContext, _caller: string, _servesAll: boolean): Launch {
  const { command, args, cwd } = entry;
  return { command: command as string, args, cwd, env: environmentOf(entry.env, process.env), temp: undefined };
}
