/** Where to find programs, a home, a proxy and authorities. The gateway's secrets are in none of them. */
const INHERITED = new Set([
  ...['PATH', 'HOME', 'USER', 'LOGNAME', 'SHELL', 'TMPDIR', 'LANG', 'LC_ALL', 'TZ'],
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY'],
  ...['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR', 'REQUESTS_CA_BUNDLE'],
  ...['SYSTEMROOT', 'SYSTEMDRIVE', 'USERPROFILE', 'APPDATA', 'LOCALAPPDATA', 'TEMP', 'PATHEXT', 'PROGRAMFILES'],
]);

export function environmentOf(own: Record<string, string>, gateway: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const base = Object.entries(gateway).filter(([name]) => INHERITED.has(name.toUpperCase()));
  return { ...Object.fromEntries(base), ...own };
}
