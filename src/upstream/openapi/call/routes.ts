import type { Operation } from '../operation.ts';

type Route = Pick<Operation, 'method' | 'path'>;

interface Branch {
  readonly literals: Map<string, Branch>;
  /** By the segment's shape, such as `{}.json`. */
  readonly templates: Map<string, Branch>;
  readonly routes: Route[];
}

/** Rails and others read it as the format of the reply. */
const EXTENSION = /\.\w{1,8}$/;
const PARAMETER = /\{[^{}]+\}/g;

/**
 * The service's routes, to tell where a path may lead. Rules are written for tools, so `getUser` with the id `export`
 * must not become `GET /users/export`. Paths are read as the most lenient router would: decoded first, in any case, and with or without an extension.
 */
export class Routes {
  private readonly root = newBranch();

  constructor(routes: readonly Route[]) {
    for (const route of routes) {
      let branch = this.root;
      for (const shape of shapeOf(route.path)) {
        const children = shape.includes('{}') ? branch.templates : branch.literals;
        branch = children.get(shape) ?? newBranch();
        children.set(shape, branch);
      }
      branch.routes.push(route);
    }
  }

  /** Another operation's route that the service may choose for `path`, in place of `own`. */
  rival(own: Route, path: string): Route | undefined {
    const segments = segmentsOf(path);
    const others = matches(this.root, segments, 0, []).filter(
      (each) => each.method === own.method && each.path !== own.path,
    );
    if (others.length === 0) return undefined;
    const shape = shapeOf(own.path);
    const fits = shape.length === segments.length && shape.every((each, at) => fitsShape(each, segments[at] as string));
    return fits ? others.find((other) => isMoreSpecific(shapeOf(other.path), shape)) : others[0];
  }
}

export function decode(path: string): string {
  if (!path.includes('%')) return path;
  return path.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}

function newBranch(): Branch {
  return { literals: new Map(), templates: new Map(), routes: [] };
}

function segmentsOf(path: string): string[] {
  return decode(path).toLowerCase().split(/[/\\]/).filter(Boolean);
}

function shapeOf(template: string): string[] {
  return segmentsOf(template.replace(PARAMETER, '{}'));
}

function matches(branch: Branch, segments: readonly string[], at: number, found: Route[]): Route[] {
  const segment = segments[at];
  if (segment === undefined) found.push(...branch.routes);
  else {
    const literal =
      branch.literals.get(segment) ??
      (at === segments.length - 1 && branch.literals.get(segment.replace(EXTENSION, '')));
    if (literal) matches(literal, segments, at + 1, found);
    for (const [shape, next] of branch.templates) if (fitsShape(shape, segment)) matches(next, segments, at + 1, found);
  }
  return found;
}

/** A regular expression would backtrack on a long argument. */
function fitsShape(shape: string, segment: string): boolean {
  if (shape === '{}' || shape === segment) return true;
  const [first = '', ...rest] = shape.split('{}');
  const last = rest.pop();
  if (last === undefined || !segment.startsWith(first) || !segment.endsWith(last)) return false;
  let at = first.length;
  for (const text of rest) {
    const start = segment.indexOf(text, at + 1);
    if (start < 0) return false;
    at = start + text.length;
  }
  return at < segment.length - last.length;
}

/** The first segment that differs decides, and the one with more fixed text wins. */
function isMoreSpecific(shape: readonly string[], than: readonly string[]): boolean {
  const rank = (segment = '') =>
    segment.includes('{}') ? segment.replaceAll('{}', '').length : Number.MAX_SAFE_INTEGER;
  const at = shape.findIndex((segment, index) => rank(segment) !== rank(than[index]));
  return at >= 0 && rank(shape[at]) > rank(than[at]);
}
