const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };
/** Overrides and isolates would let a name reorder the text around it. */
const DIRECTION_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

/** Markup that is safe to send. */
export class Html {
  constructor(readonly markup: string) {}
}

/** `false` and `undefined` leave nothing, so that `condition && html` reads naturally. */
export type Content = Html | string | number | false | undefined | readonly Content[];

/** Escapes every value that is not itself made by `html`. Attribute values must be quoted. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(String.raw({ raw: parts }, ...values.map(render)));
}

function render(content: Content): string {
  if (content === undefined || content === false) return '';
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(render).join('');
  return String(content)
    .replace(DIRECTION_CONTROLS, '\ufffd')
    .replace(/[&<>"']/g, (character) => ENTITIES[character] as string);
}
