import type { Json } from '../../../json/json.ts';
import { SINCE } from '../era.ts';

export function textBlock(text: string, annotations?: Json): object {
  return { type: 'text', text, annotations };
}

/** A replacement for a content block of a type that `version` lacks. A host would refuse the whole message for it. */
export function substituteBlock(block: Json | undefined, version: string, audioAsResource = true): object | undefined {
  const type = block?.get('type')?.string;
  const annotations = block?.get('annotations');
  if (type === 'resource_link' && version < SINCE.resourceLinks) {
    const lines = ['name', 'uri', 'mimeType', 'description'].flatMap((key) => {
      const value = block?.get(key)?.string;
      return value === undefined ? [] : `${key}: ${value}`;
    });
    return textBlock(['Resource link', ...lines].join('\n'), annotations);
  }
  if (type !== 'audio' || version >= SINCE.audio) return undefined;
  if (!audioAsResource) return textBlock(`[Audio was left out, because MCP ${version} has none.]`, annotations);
  const resource = { uri: 'portico:audio', mimeType: block?.get('mimeType'), blob: block?.get('data') };
  return { type: 'resource', resource, annotations };
}
