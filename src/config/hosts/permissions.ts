import { glob } from '../../policy/glob.ts';
import { listOf, type Mapping, mappingOf, valueAt } from '../tree.ts';

/** What a host's file says about the tools of one server that match a glob. A later one overrides an earlier one. */
export type Permission = readonly [tools: string, action: unknown];

/** Turns permissions into an entry's `include` and `exclude`, and the tools to confirm. Where they overlap, it denies. */
export function applyPermissions(permissions: readonly Permission[]) {
  let include: string[] | undefined;
  const exclude = new Set<string>();
  const confirm = new Set<string>();
  for (const [tools, action] of permissions) {
    const denies = action === 'deny' || action === false;
    for (const set of [exclude, confirm]) tools === '*' ? set.clear() : set.delete(tools);
    if (tools === '*') include = denies ? [] : undefined;
    else if (denies) exclude.add(tools.replaceAll('?', '*'));
    else include?.push(tools);
    if (action === 'ask' || action === 'prompt' || action === 'confirm') confirm.add(tools.replaceAll('?', '*'));
  }
  return { include, exclude: [...exclude], confirm: [...confirm] };
}

/** Claude Code names a tool `mcp__<server>__<tool>`, and a whole server `mcp__<server>`. */
export function claudePermissions(file: Mapping, server: string): Permission[] {
  const whole = `mcp__${sanitized(server)}`;
  const listed = (action: string) =>
    listOf(valueAt(file, ['permissions', action])).flatMap((name) =>
      withoutPrefix(name === whole ? `${whole}__*` : name, `${whole}__`, action),
    );
  return [...listed('ask'), ...listed('deny')];
}

/** Gemini CLI's lists take a tool's own name, or one of two forms with its server's. */
export function geminiPermissions(file: Mapping, server: string): Permission[] {
  const names = [...listOf(file.excludeTools), ...listOf(valueAt(file, ['tools', 'exclude']))];
  return names.flatMap((name) =>
    ['', `${server}__`, `mcp_${server}_`].flatMap((prefix) => withoutPrefix(name, prefix, 'deny')),
  );
}

/** opencode names a tool `<server>_<tool>`. */
export function opencodePermissions({ tools, permission }: Mapping, server: string): Permission[] {
  const rules = typeof permission === 'string' ? { '*': permission } : mappingOf(permission);
  return [...Object.entries(mappingOf(tools)), ...Object.entries(rules)].flatMap(([name, action]) =>
    withoutPrefix(name, `${sanitized(server)}_`, mappingOf(action)['*'] ?? action),
  );
}

export function codexPermissions(file: Mapping, server: string): Permission[] {
  const { default_tools_approval_mode: mode, tools } = mappingOf(valueAt(file, ['mcp_servers', server]));
  const each = Object.entries(mappingOf(tools)).map(([tool, settings]): Permission => {
    const { enabled, approval_mode = mode } = mappingOf(settings);
    return [tool, enabled === false ? 'deny' : approval_mode];
  });
  return [['*', mode], ...each];
}

/** Zed's default profile chooses tools, and `tool_permissions` names one `mcp:<server>:<tool>`. */
export function zedPermissions(file: Mapping, server: string): Permission[] {
  const { profiles, default_profile: chosen = 'write', tool_permissions: rules } = mappingOf(file.agent);
  const profile = mappingOf(mappingOf(profiles)[`${chosen}`]);
  const named = Object.entries(mappingOf(mappingOf(rules).tools)).flatMap(([name, rule]) =>
    withoutPrefix(name, `mcp:${server}:`, mappingOf(rule).default),
  );
  const chosenTools = Object.entries(mappingOf(valueAt(profile, ['context_servers', server, 'tools'])));
  const isOn = (tool: string) => chosenTools.find(([name]) => name === tool)?.[1] ?? profile.enable_all_context_servers;
  const fallback = mappingOf(rules).default === 'deny' ? 'deny' : true;
  return [
    ['*', profile.enable_all_context_servers !== false && fallback],
    ...chosenTools.map(([tool, on]): Permission => [tool, on && fallback]),
    ...named.filter(([tool, action]) => action !== undefined && isOn(tool) !== false),
  ];
}

/** A glob over `prefix + tool`, as the globs over `tool` that match the same tools. */
export function withoutPrefix(pattern: unknown, prefix: string, action: unknown): Permission[] {
  if (typeof pattern !== 'string') return [];
  const permissions: Permission[] = [];
  for (let cut = 0; cut <= pattern.length; cut++) {
    const head = pattern.slice(0, cut);
    const rest = (head.endsWith('*') ? '*' : '') + pattern.slice(cut);
    if (rest && glob(head)(prefix)) permissions.push([rest, action]);
  }
  return permissions;
}

function sanitized(name: string): string {
  return name.replace(/[^\w-]/g, '_');
}
