import type { Reads } from '../../catalog/reads.ts';
import type { ExtensionParts } from '../extensions/extension.ts';
import { EXTENSIONS } from '../extensions/index.ts';
import type { OwnMethods } from '../methods/dispatch.ts';
import type { Router } from '../routing/router.ts';
import type { Step } from './step.ts';
import { authorize, validateArguments } from './steps/authorize.ts';
import { confirm, spendApproval } from './steps/confirm.ts';
import { noteDryRuns } from './steps/dry-run.ts';
import { guard } from './steps/guard.ts';
import { limit } from './steps/limit.ts';
import { mark } from './steps/mark.ts';
import { noteListed } from './steps/note-listed.ts';
import { verifyParamHeaders } from './steps/param-headers.ts';
import { requireListed } from './steps/require-listed.ts';
import { route } from './steps/route.ts';
import { sealHandles } from './steps/seal-handles.ts';
import { send } from './steps/send.ts';
import { shape } from './steps/shape.ts';

export interface StepParts extends ExtensionParts {
  readonly ownMethods: OwnMethods;
  readonly router: Router;
  readonly reads: Reads;
}

/**
 * The life of a call, a list or a notification. The request goes through these from top to bottom, and the response
 * comes back from bottom to top.
 */
export function createSteps(parts: StepParts): Step[] {
  return [
    route(parts), // Finds the server. On the way out, puts the host's names into the response.
    ...EXTENSIONS.flatMap((extension) => extension.beforePolicy?.(parts) ?? []),
    noteDryRuns(parts), // Notes what rules with `dryRun` would have done.
    requireListed(parts), // Finds the definition, where policy needs it.
    shape(), // Fills in fixed and default arguments. On the way out, removes fields from the result.
    authorize(parts), // Applies the rules.
    validateArguments(parts),
    noteListed(parts),
    verifyParamHeaders(parts),
    confirm(parts), // Asks for approval, where a rule wants it.
    sealHandles(parts), // Opens the handles that the host brings back, and seals the server's.
    limit(parts),
    guard(parts), // Shows guards the request, the notifications and the response.
    mark(parts), // Labels the caller, where a rule wants it.
    spendApproval(),
    ...EXTENSIONS.flatMap((extension) => extension.afterPolicy?.(parts) ?? []),
    send(parts), // To the server, or to the gateway's own method.
  ];
}
