import { APPS_EXTENSION } from '../../protocol/methods.ts';
import type { Extension } from './extension.ts';

/** MCP Apps. An app is a `ui://` resource, which a tool or its result names in one of three spellings. */
export const apps: Extension = {
  id: APPS_EXTENSION,
  linksIn(owner) {
    const meta = owner.get('_meta');
    if (!meta) return [];
    return [meta.get('ui')?.get('resourceUri'), meta.get('ui/resourceUri'), meta.get('openai/outputTemplate')];
  },
};
