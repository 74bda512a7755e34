import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { tempFolder } from '../test/support/cleanup.js';
import { send } from '../test/support/http.js';

const SCRIPT = fileURLToPath(new URL('load.lua', import.meta.url));
const FAILURES = /^mcp_server_operation_duration_seconds_count.*outcome="\w+_error"|^portico_log_lines_dropped_total/;

/** The part of its one core that a Redis should be planned to use. */
const REDIS_LOAD = 0.5;

function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

export function megabytesOf(pid) {
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

async function redisCpuMs(redis) {
  const info = await redis.command('info', 'cpu');
  return ['sys', 'user'].reduce((ms, kind) => ms + 1000 * new RegExp(`used_cpu_${kind}:(\\S+)`).exec(info)[1], 0);
}

/** What a gateway's own metrics say. An error on 200 looks like success to wrk. */
async function countsOf(gateway) {
  const lines = (await gateway.metrics()).split('\n');
  const sum = (pattern) =>
    lines.filter((line) => pattern.test(line)).reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
  return { failed: sum(FAILURES), commands: sum(/^portico_redis_commands_total/) };
}

/**
 * A row that repeats one request with wrk. `peer` is what serves it, and `request` is `{ url, headers, body }`.
 * A run in which any call fails, or any audit line is dropped, throws. With `redis`, its CPU time is measured too.
 */
export function load(name, peer, { url, headers, body, ca }, { against, connections = 64, tokens, redis } = {}) {
  const folder = tempFolder().path;
  const files = Object.entries({ body, ...(tokens && { tokens: tokens.join('\n') }) }).map(([file, text]) => {
    writeFileSync(join(folder, file), text);
    return join(folder, file);
  });
  const fields = Object.entries(headers).flatMap(([key, value]) => (value ? ['-H', `${key}: ${value}`] : []));
  const pid = peer.pid ?? (peer.process ?? peer).child?.pid;

  async function wrk(seconds) {
    const options = ['-t1', `-c${connections}`, `-d${seconds}s`, '--timeout', '30s', '-s', SCRIPT];
    const { stdout } = await promisify(execFile)('wrk', [...options, ...fields, url, '--', ...files]);
    return JSON.parse(stdout.trim().split('\n').at(-1));
  }

  async function run({ seconds }) {
    const trial = await send(url, { headers, body, ca, agent: false });
    if (!trial.result || trial.result.isError) throw new Error(`${name} answered ${trial.status}: ${trial.text}`);
    // While the other rows ran, an idle Node gave back its heap and closed its connections.
    await wrk(1);
    const before = peer.metric && (await countsOf(peer));
    const redisBefore = redis && (await redisCpuMs(redis));
    const cpuBefore = pid && cpuMs(pid);
    const { calls, seconds: elapsed, p50, p99, errors } = await wrk(seconds);
    const cpu = pid && (cpuMs(pid) - cpuBefore) / calls;
    const redisMs = redis && (await redisCpuMs(redis)) - redisBefore;
    const after = before && (await countsOf(peer));
    if (errors > 0 || after?.failed > before?.failed) throw new Error(`Calls through ${name} failed.`);
    const figures = { rate: calls / elapsed, commands: after && (after.commands - before.commands) / calls };
    if (!redis) return { ...figures, p50, p99, cpu };
    return { ...figures, redisCpu: redisMs / calls, replicas: (REDIS_LOAD * elapsed * 1000) / redisMs };
  }
  return { name, against, run };
}

/** A row that times `work`, as the mean of `times` runs. `work` may return more figures for the row. */
export function timed(name, work, { against, times = 1 } = {}) {
  async function run() {
    const startedAt = performance.now();
    let figures;
    for (let i = 0; i < times; i++) figures = await work();
    return { ms: (performance.now() - startedAt) / times, ...figures };
  }
  return { name, against, run };
}
