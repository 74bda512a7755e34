const LISTS = { tools: 'name', prompts: 'name', resources: 'uri', resourceTemplates: 'uriTemplate' };
const SERVER_INFO = 'io.modelcontextprotocol/serverInfo';
/** A modern host is given the modern code. */
const MODERN_CODES = { read: { [-32002]: -32602 }, call: { [-32601]: -32602 } };

/** Removes from what a host saw the differences that docs/compatibility.md explains, and no others. */
export function comparable(original, era, prefix) {
  const seen = prefix ? withoutPrefix(structuredClone(original), prefix) : structuredClone(original);
  // The tasks of 2025-11-25 are not offered.
  delete seen.greeting?.capabilities.tasks;
  for (const tool of seen.tools?.result ?? []) delete tool.execution;

  for (const [label, step] of Object.entries(seen)) {
    const { result, error, progress } = step;
    // A server of both eras names itself in the results that it sends in the modern one.
    if (era === 'legacy' && result?._meta?.[SERVER_INFO]) {
      delete result._meta[SERVER_INFO];
      if (Object.keys(result._meta).length === 0) delete result._meta;
    }
    if (era === 'legacy') continue;
    if (error) error.code = MODERN_CODES[label.split(' ')[0]]?.[error.code] ?? error.code;
    if (result?.ttlMs === 0 && result.cacheScope === 'private')
      step.result = { ...result, ttlMs: undefined, cacheScope: undefined };
    // A request in mid-call comes as `input_required`, which the client itself reports as progress.
    if (progress) step.progress = progress.filter(({ message }) => !message?.startsWith('Fulfilling input required'));
  }
  return seen;
}

/** Keeps one server's part of each merged list, and gives names and URIs back their own spelling. */
function withoutPrefix(seen, prefix) {
  const marks = [`${prefix}__`, `${prefix}+`];
  for (const [list, key] of Object.entries(LISTS)) {
    if (seen[list]?.result)
      seen[list].result = seen[list].result.filter((item) => marks.some((mark) => item[key].startsWith(mark)));
  }
  return JSON.parse(marks.reduce((text, mark) => text.replaceAll(`"${mark}`, '"'), JSON.stringify(seen)));
}
