import { Json } from '../../../src/json/json.ts';
import { requestOf } from '../../../src/upstream/openapi/call/request.ts';
import { Routes } from '../../../src/upstream/openapi/call/routes.ts';
import { convert } from '../../../src/upstream/openapi/convert/convert.ts';

/** Converts a document, which is an object, text or bytes. `request` makes what a tool's call would send. */
export async function converted(document, settings = {}) {
  const file = Buffer.from(
    typeof document === 'string' || Buffer.isBuffer(document) ? document : JSON.stringify(document),
  );
  const defaults = { documentUrl: 'https://orders.example/docs/api.json', headers: [], maxBytes: 2 ** 26 };
  const api = await convert(file, { ...defaults, ...settings });
  const text = Buffer.from(api.tools).toString();
  const routes = new Routes(api.routes);
  return {
    text,
    tools: Object.fromEntries(JSON.parse(text).map((tool) => [tool.name, tool])),
    leftOut: Object.fromEntries(api.summaries.flatMap(({ name, leftOut }) => (leftOut ? [[name, leftOut]] : []))),
    request: (name, args = {}) =>
      requestOf(api.operations.get(name), Json.read(Buffer.from(JSON.stringify(args))), routes),
  };
}
