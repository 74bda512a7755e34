import { apps } from './apps.ts';
import { events } from './events/events.ts';
import type { Extension } from './extension.ts';
import { skills } from './skills/skills.ts';
import { tasks } from './tasks.ts';

/** The extensions that work on every endpoint. Any other works only on a server's own. */
export const EXTENSIONS: readonly Extension[] = [tasks, apps, skills, events];
