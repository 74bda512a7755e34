/** The gateway's mark, as in the web app. It is inlined, since the pages may load nothing. */
export const MARK = `<svg width="24" height="24" viewBox="0 0 24 24" aria-hidden="true"><rect width="24" height="24" rx="6" fill="#2450c8"/><path fill="#fff" d="M12 4.5 19 9v1H5V9zM6.5 11h2v6h-2zM11 11h2v6h-2zM15.5 11h2v6h-2zM5 18h14v1.5H5z"/></svg>`;

/** The public pages' style sheet, in the web app's colours. It is inlined, and the content security policy names its hash. */
export const STYLE = `
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --text: #1a1d23; --muted: #5b6472; --line: #e3e6eb;
  --edge: #7b8494; --accent: #2450c8; --on-accent: #fff; --warning: #fff5db; --error: #b3261e; }
@media (prefers-color-scheme: dark) {
  :root { --page: #101217; --card: #191c23; --text: #e9ebef; --muted: #9da6b5; --line: #2a2f3a;
    --accent: #9db7ff; --on-accent: #10182e; --warning: #382f14; --error: #ffb4ab; }
}
* { box-sizing: border-box; }
body { margin: 0; padding: min(10vh, 5rem) 1rem 2rem; background: var(--page); color: var(--text);
  font: 1rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
header, main { max-width: 34rem; margin: 0 auto; }
header { padding: 0 0 .75rem .25rem; }
header a { display: inline-flex; gap: .6rem; align-items: center; color: inherit; font-weight: 650; text-decoration: none; }
main { padding: clamp(1.25rem, 5vw, 2rem); background: var(--card); border: 1px solid var(--line); border-radius: .75rem; }
main > :last-child { margin-bottom: 0; }
h1 { margin: 0 0 1rem; font-size: 1.375rem; line-height: 1.3; }
h2 { margin: 1.5rem 0 .5rem; font-size: 1.0625rem; }
a { color: var(--accent); }
code, pre { font: .9em ui-monospace, monospace; }
pre { padding: .75rem; background: var(--page); border-radius: .5rem; white-space: pre-wrap; }
small, .muted { color: var(--muted); }
small { display: block; font-size: .875rem; }
dl { margin: 1.25rem 0; border-bottom: 1px solid var(--line); }
dl > div { display: grid; grid-template-columns: 6.5rem 1fr; gap: 1rem; padding: .625rem 0; border-top: 1px solid var(--line); }
dt { color: var(--muted); }
dd { margin: 0; }
.rows { margin: 1.25rem 0; padding: 0; list-style: none; }
.rows > li { display: flex; gap: 1rem; align-items: center; justify-content: space-between; padding: .75rem 0;
  border-top: 1px solid var(--line); }
.warning { padding: .75rem 1rem; background: var(--warning); border-radius: .5rem; font-size: .9375rem; }
.error { margin: .5rem 0 0; color: var(--error); font-weight: 600; }
label { display: block; font-weight: 600; }
input { width: 100%; margin-top: .5rem; padding: .625rem .75rem; border: 1px solid var(--edge); border-radius: .5rem;
  background: var(--card); color: inherit; font: 1.125rem ui-monospace, monospace; scroll-margin: 6rem; }
.actions { display: flex; flex-wrap: wrap; gap: .75rem; margin-top: 1.5rem; }
button, .button { min-height: 2.75rem; padding: .55rem 1.5rem; border: 1px solid var(--edge); border-radius: .5rem;
  background: none; color: inherit; font: inherit; font-weight: 600; text-decoration: none; white-space: nowrap; cursor: pointer; }
.primary { border-color: var(--accent); background: var(--accent); color: var(--on-accent); }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
`;
