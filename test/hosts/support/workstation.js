import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { atExit, stoppable, tempFolder } from '../../support/cleanup.js';
import { until } from '../../support/until.js';

/** Where a third-party host runs: a new home folder, none of our environment, and a "browser" that notes its URLs. */
export class Workstation {
  home = tempFolder().path;
  /** Everything that the programs run here have printed. */
  output = '';
  #opened = 0;

  /** `caFile` is a certificate authority for hosts to trust. */
  constructor(caFile) {
    if (Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
      throw new Error('Third-party hosts run only with no network but loopback. Use npm run test:hosts.');
    }
    const browser = this.write('bin/xdg-open', `#!/bin/sh\necho "$1" >> ${this.write('urls', '')}\n`, 0o755);
    this.env = {
      HOME: this.home,
      PATH: [dirname(browser), dirname(process.execPath), '/usr/bin', '/bin'].join(':'),
      BROWSER: browser,
      DISPLAY: ':99',
      LANG: 'C.UTF-8',
      TERM: 'xterm-256color',
      ...(caFile && { NODE_EXTRA_CA_CERTS: caFile, SSL_CERT_FILE: caFile }),
    };
    this.project = dirname(this.write('project/notes.txt', ''));
  }

  /** Writes text, or anything else as JSON, under the home folder. Returns the path. */
  write(relative, content, mode) {
    const path = join(this.home, relative);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content), { mode });
    return path;
  }

  /** The next URL that a program opens in the browser. */
  async openedUrl() {
    const next = () => readFileSync(join(this.home, 'urls'), 'utf8').split('\n')[this.#opened];
    const url = await until(next, () => `a browser to open:\n${this.output}`);
    this.#opened++;
    return url;
  }

  /** Starts a program. The child's `exited` resolves with its exit code, and `stop` ends it with all that it started. */
  run([command, ...args], stdin = 'ignore') {
    const child = spawn(command, args, {
      cwd: this.project,
      env: this.env,
      detached: true,
      stdio: [stdin, 'pipe', 'pipe'],
    });
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (this.output += text));
    const exited = once(child, 'exit').then(([code]) => code);
    const kill = () => {
      withdraw();
      try {
        process.kill(-child.pid, 'SIGKILL');
      } catch {
        // The whole group has already ended.
      }
    };
    const withdraw = atExit(kill);
    return Object.assign(child, { exited, stop: stoppable(kill) });
  }

  /** Starts a program in a terminal, on a tmux server of its own. */
  terminal(command) {
    const socket = join(tempFolder().path, 'tmux');
    const tmux = (...args) =>
      execFileSync('tmux', ['-S', socket, ...args], { cwd: this.project, env: this.env }).toString();
    tmux('new-session', '-d', '-x', '200', '-y', '60', ...command, ';', 'set', 'remain-on-exit', 'on');
    const screen = () => tmux('capture-pane', '-p', '-J', '-S', '-');
    const kill = () => {
      withdraw();
      this.output += screen();
      tmux('kill-server');
    };
    const withdraw = atExit(kill);
    return {
      screen,
      shows: (pattern) =>
        until(
          () => pattern.test(screen()),
          () => `${pattern} on this screen:\n${screen()}`,
        ),
      press: (...keys) => tmux('send-keys', ...keys),
      stop: stoppable(kill),
    };
  }
}
