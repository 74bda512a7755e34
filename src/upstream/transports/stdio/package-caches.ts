import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const IS_WINDOWS = process.platform === 'win32';
const PLATFORM_CACHE = IS_WINDOWS ? 'AppData/Local' : process.platform === 'darwin' ? 'Library/Caches' : '.cache';

/** Where package runners download to, below the gateway's home, by the variable that moves each. */
const CACHES = {
  npm_config_cache: IS_WINDOWS ? 'AppData/Local/npm-cache' : '.npm',
  BUN_INSTALL_CACHE_DIR: '.bun/install/cache',
  COREPACK_HOME: IS_WINDOWS ? 'AppData/Local/node/corepack' : '.cache/node/corepack',
  UV_CACHE_DIR: IS_WINDOWS ? 'AppData/Local/uv/cache' : '.cache/uv',
  UV_PYTHON_INSTALL_DIR: IS_WINDOWS ? 'AppData/Roaming/uv/python' : '.local/share/uv/python',
  PIP_CACHE_DIR: `${PLATFORM_CACHE}/pip`,
  GOMODCACHE: 'go/pkg/mod',
  GOCACHE: `${PLATFORM_CACHE}/go-build`,
  PUPPETEER_CACHE_DIR: '.cache/puppeteer',
};

/** What the operator may have installed or set up for those runners. Each is passed on only if it exists. */
const INSTALLED = {
  npm_config_userconfig: '.npmrc',
  UV_CONFIG_FILE: '.config/uv/uv.toml',
  UV_TOOL_DIR: '.local/share/uv/tools',
  PIP_CONFIG_FILE: '.config/pip/pip.conf',
  ...(process.platform === 'linux' && { PYTHONUSERBASE: '.local' }),
  DOCKER_CONFIG: '.docker',
  RUSTUP_HOME: '.rustup',
  CARGO_HOME: '.cargo',
  VOLTA_HOME: '.volta',
  PYENV_ROOT: '.pyenv',
  ASDF_DATA_DIR: '.asdf',
  MISE_DATA_DIR: '.local/share/mise',
  MISE_CONFIG_DIR: '.config/mise',
};

/** The variables with which a process in a private home still uses the gateway's packages. `folder` is its caller's. */
export function packageCaches(folder: string): Record<string, string> {
  const inHome = (paths: Record<string, string>) =>
    Object.entries(paths).map(([name, path]) => [name, join(homedir(), path)] as const);
  const installed = inHome(INSTALLED).filter(([, path]) => existsSync(path));
  return { ...Object.fromEntries([...inHome(CACHES), ...installed]), ...playwrightBrowsers(folder) };
}

/** Some versions of Playwright keep browser profiles beside the browsers, so only the browsers are linked. */
function playwrightBrowsers(folder: string): Record<string, string> {
  const [shared, own] = [join(homedir(), PLATFORM_CACHE, 'ms-playwright'), join(folder, 'playwright')];
  if (!existsSync(shared)) return {};
  mkdirSync(own, { recursive: true });
  for (const browser of readdirSync(shared).filter((name) => /^[a-z_]+-\d+$/.test(name))) {
    if (!existsSync(join(own, browser))) symlinkSync(join(shared, browser), join(own, browser), 'junction');
  }
  return { PLAYWRIGHT_BROWSERS_PATH: own };
}
