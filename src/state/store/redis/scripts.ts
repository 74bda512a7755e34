import type { Result } from 'ioredis';
import { EXTRA_DIVISOR } from '../quota.ts';

type Argument = string | number;
type GrantRow = [id: number, extra: number, left: number, ttlMs: number];

declare module 'ioredis' {
  interface RedisCommander<Context> {
    swap(keys: 1, ...args: Argument[]): Result<number, Context>;
    take(keys: 1, key: string): Result<string | null, Context>;
    putFields(keys: 1, args: Argument[]): Result<null, Context>;
    reserve(keys: number, args: Argument[]): Result<[refusals: number[], grants: GrantRow[]], Context>;
    swapField(keys: 2, ...args: Argument[]): Result<number, Context>;
  }
}

/** Scripts take an optional value as `=` and the value, or as the empty string when it is absent. */
export function optional(value: string | undefined): string {
  return value === undefined ? '' : `=${value}`;
}

const OPTIONAL = `
local function optional(text) return text ~= '' and string.sub(text, 2) end
local function setField(key, field, value)
  if value then redis.call('HSET', key, field, value) else redis.call('HDEL', key, field) end
end`;

export const SCRIPTS = {
  // expected, next, then the options of SET
  swap: `${OPTIONAL}
    if redis.call('GET', KEYS[1]) ~= optional(ARGV[1]) then return 0 end
    local value = optional(ARGV[2])
    if value then redis.call('SET', KEYS[1], value, unpack(ARGV, 3)) else redis.call('DEL', KEYS[1]) end
    return 1`,

  take: `
    local value = redis.call('GET', KEYS[1])
    if value then redis.call('DEL', KEYS[1]) end
    return value`,

  // lifetime, then fields and values in turn
  putFields: `${OPTIONAL}
    for i = 2, #ARGV, 2 do setField(KEYS[1], ARGV[i], optional(ARGV[i + 1])) end
    if ARGV[1] ~= '' then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end`,

  // field, expected, next, the stamp's field, the stamp's value
  swapField: `${OPTIONAL}
    if redis.call('HGET', KEYS[1], ARGV[1]) ~= optional(ARGV[2]) then return 0 end
    setField(KEYS[1], ARGV[1], optional(ARGV[3]))
    redis.call('HSET', KEYS[2], ARGV[4], ARGV[5])
    return 1`,

  // the reservation, as JSON; the keys are those of its claims
  reserve: `
    local reservation = cjson.decode(ARGV[1])
    local claims = reservation.claims
    local time = redis.call('TIME')
    local now = time[1] * 1000 + math.floor(time[2] / 1000)

    for i, claim in ipairs(claims) do
      if claim.kind == 'window' then
        local stored = redis.call('HMGET', KEYS[i], 'id', 'used', 'until')
        if stored[1] and tonumber(stored[3]) > now then
          claim.begun = true
          claim.window, claim.used, claim.ends = tonumber(stored[1]), tonumber(stored[2]), tonumber(stored[3])
        elseif claim.resume then
          claim.window, claim.used, claim.ends = claim.id, claim.resume.used, now + claim.resume.ttlMs
        else
          claim.window, claim.used, claim.ends = now, 0, now + claim.ttlMs
        end
        if claim.window == claim.id then claim.used = math.max(0, claim.used - claim.returned) end
      else
        claim.theirs = 0
        local stored = redis.call('HGETALL', KEYS[i])
        for at = 1, #stored, 2 do
          local held, ends = string.match(stored[at + 1], '(%d+) (%d+)')
          if tonumber(ends) <= now then redis.call('HDEL', KEYS[i], stored[at])
          elseif stored[at] ~= claim.holder then claim.theirs = claim.theirs + held end
        end
        claim.used = claim.theirs + claim.held
      end
    end

    local refusals = {}
    for call, positions in ipairs(reservation.calls) do
      refusals[call] = -1
      for _, at in ipairs(positions) do
        if claims[at + 1].used >= claims[at + 1].max then refusals[call] = at break end
      end
      if refusals[call] == -1 then
        for _, at in ipairs(positions) do claims[at + 1].used = claims[at + 1].used + 1 end
      end
    end

    local grants = {}
    for i, claim in ipairs(claims) do
      local left = math.max(0, claim.max - claim.used)
      local extra = math.min(claim.extra, math.floor(left / ${EXTRA_DIVISOR}))
      local used, id, ttl = claim.used + extra, 0, claim.ttlMs
      if claim.kind == 'slots' then
        if used == claim.theirs then redis.call('HDEL', KEYS[i], claim.holder) else
          redis.call('HSET', KEYS[i], claim.holder, string.format('%.0f %.0f', used - claim.theirs, now + ttl))
          if redis.call('PTTL', KEYS[i]) < ttl then redis.call('PEXPIRE', KEYS[i], ttl) end
        end
      elseif claim.begun or used > 0 then
        id, ttl = claim.window, claim.ends - now
        redis.call('HSET', KEYS[i], 'id', id, 'used', used, 'until', claim.ends)
        if not claim.begun then redis.call('PEXPIRE', KEYS[i], ttl) end
      else ttl = 0 end
      grants[i] = { id, extra, left - extra, ttl }
    end
    return { refusals, grants }`,
};
