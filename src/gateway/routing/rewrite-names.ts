import type { Json } from '../../json/json.ts';
import { Splice } from '../../json/splice.ts';
import type { Target } from '../../protocol/call.ts';
import { asShown, type Item } from '../../protocol/item.ts';
import type { Message } from '../../protocol/message.ts';
import { EXTENSIONS } from '../extensions/index.ts';
import { exposeAs, exposeUri } from './names.ts';

const WEB_LINK = /^https?:/i;
/** Most results have neither, and need no closer look. */
const SIGNS_OF_A_URI = [Buffer.from('uri"'), Buffer.from('ui:')];

/** A list's item as a merged endpoint shows it. */
export function exposeItem(server: string, item: Item, key: string): Buffer {
  const shown = asShown(item);
  const { kind, name, definition } = shown;
  const splice = new Splice(definition);
  splice.set(definition, key, exposeAs(kind, server, name));
  for (const uri of EXTENSIONS.flatMap((extension) => extension.urisIn?.(shown) ?? [])) {
    if (uri?.string !== undefined) splice.replace(uri, exposeUri(server, uri.string));
  }
  exposeLinksIn(splice, server, definition);
  return splice.toBytes();
}

/** Maps the URIs in a response, so that reading one through the merged endpoint reaches the same server. */
export function exposeResponse({ server, name }: Target, response: Message, askedAs: string | undefined): Message {
  const { result } = response;
  if (!result || !SIGNS_OF_A_URI.some((sign) => response.bytes.includes(sign))) return response;
  return response.edit((splice) => {
    exposeResult(splice, server, result);
    for (const content of result.get('contents')?.items ?? []) {
      const uri = content.get('uri');
      if (uri?.string === undefined) continue;
      splice.replace(uri, (uri.string === name && askedAs) || exposeUri(server, uri.string));
    }
  });
}

/** A tool's or prompt's result, or a task that holds one. */
export function exposeResult(splice: Splice, server: string, result: Json): void {
  const inPrompt = (result.get('messages')?.items ?? []).map((message) => message.get('content'));
  for (const block of [...(result.get('content')?.items ?? []), ...inPrompt]) {
    const type = block?.get('type')?.string;
    if (type === 'resource_link') exposeLink(splice, server, block?.get('uri'));
    else if (type === 'resource') exposeLink(splice, server, block?.get('resource')?.get('uri'));
  }
  exposeLinksIn(splice, server, result);
  for (const inner of EXTENSIONS.flatMap((extension) => extension.resultIn?.(result) ?? [])) {
    exposeResult(splice, server, inner);
  }
}

function exposeLinksIn(splice: Splice, server: string, owner: Json): void {
  for (const link of EXTENSIONS.flatMap((extension) => extension.linksIn?.(owner) ?? [])) {
    exposeLink(splice, server, link);
  }
}

/** Hosts open web links directly, so those stay as they are. */
function exposeLink(splice: Splice, server: string, link: Json | undefined): void {
  const uri = link?.string;
  if (link && uri !== undefined && !WEB_LINK.test(uri)) splice.replace(link, exposeUri(server, uri));
}
