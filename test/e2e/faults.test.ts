import { describe, expect, test } from 'vitest';
import { runTrial } from '../chaos/trial.js';
import { hasPostgres } from '../support/postgres.js';
import { hasRedis } from '../support/redis.js';

/** The short form of a trial of `npm run chaos`. */
function holds(promise, trial) {
  const check = async () => {
    const { rows, missed } = await runTrial(trial);
    expect(missed).toEqual([]);
    expect(rows).not.toEqual([]);
  };
  test(promise, check, 180_000);
}

holds('known keys keep working while their issuer is down', 'issuer');
holds('a server that misbehaves gives a clear error, and other servers carry on', 'bad-server');
holds('input past a limit is refused by name, and input under it fits a small heap', 'input');
holds('every acknowledged record opens after kill -9 and a new secret', 'embedded');

describe.skipIf(!hasRedis)('with Redis', () => {
  holds('a rolling restart fails no call, and runs none twice', 'restart');
  holds('kill -9 of a replica fails only its own calls', 'crash');
  holds('callers are served while Redis is away, and nothing falls open when it is back empty', 'redis');
  holds('a stream takes under 40 KB, and ends gracefully', 'streams');
  holds('abandoned sessions leave nothing behind', 'sessions');
  if (hasPostgres)
    holds("no call fails while the history's database is away, and no record is stored twice", 'history');
});
