import { isDeepStrictEqual } from 'node:util';
import { glob } from '../../policy/glob.ts';
import { listOf, type Mapping, mappingOf, valueAt } from '../tree.ts';

/** Gemini CLI's and Claude Code's lists of the servers to use, and of those not to use. */
const ALLOWED = [['mcp', 'allowed'], ['allowMCPServers'], ['allowedMcpServers']];
const DENIED = [
  ['mcp', 'excluded'],
  ['excludeMCPServers'],
  ['deniedMcpServers'],
  ['disabledMcpServers'],
  ['disabledMcpjsonServers'],
];

export const SERVER_LIST_KEYS = [...ALLOWED, ...DENIED].map(([key]) => key as string);

/** Whether the file's lists of servers switch this one off. */
export function isSwitchedOff(file: Mapping, name: string, entry: Mapping): boolean {
  const isThis = (item: unknown) => {
    const { serverName = item, serverUrl, serverCommand } = mappingOf(item);
    if (typeof serverUrl === 'string') return glob(serverUrl)(`${entry.url}`);
    if (serverCommand) return isDeepStrictEqual(serverCommand, [entry.command, ...listOf(entry.args)]);
    return `${serverName}`.toLowerCase() === name.toLowerCase();
  };
  const listsOf = (paths: string[][]) =>
    paths
      .map((path) => valueAt(file, path))
      .filter((list) => list !== undefined)
      .map(listOf);
  return (
    valueAt(file, ['admin', 'mcp', 'enabled']) === false ||
    listsOf(ALLOWED).some((list) => !list.some(isThis)) ||
    listsOf(DENIED).some((list) => list.some(isThis))
  );
}
