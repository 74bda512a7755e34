/** Reads the output of INFO from every primary. Hosted services often forbid CONFIG, so it is not used. */
export function assessHealth(infos: readonly string[]): { product: string; warnings: string[] } {
  const warnings = new Set<string>();
  let product = 'Redis';
  for (const info of infos) {
    const field = (name: string) => new RegExp(`^${name}:(.*)$`, 'm').exec(info)?.[1];
    const valkey = field('valkey_version');
    const version = field('redis_version') ?? '';
    product = valkey ? `Valkey ${valkey}` : `Redis ${version}`;

    if (Number.parseFloat(version) < 6) {
      warnings.add(`Redis ${version} is too old. Upgrade to 6.0 or later.`);
    }
    const policy = field('maxmemory_policy') ?? 'noeviction';
    if (policy !== 'noeviction' && field('maxmemory') !== '0') {
      warnings.add(
        `Redis evicts keys when it is full (${policy}), which signs people out and resets limits. Set "maxmemory-policy noeviction".`,
      );
    }
    if (field('aof_enabled') === '0') {
      warnings.add(
        'Redis has no append-only file, so a restart loses the sign-ins, connections, pins and servers since its last snapshot. Set "appendonly yes".',
      );
    }
  }
  return { product, warnings: [...warnings] };
}
