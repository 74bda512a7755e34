import type { Json } from '../../../json/json.ts';
import { Fault, INVALID_REQUEST, METHOD_NOT_FOUND } from '../../../protocol/errors.ts';
import { Message } from '../../../protocol/message.ts';
import { lazy } from '../../../runtime/lazy.ts';
import type { OutboundRequest } from '../../connection/link.ts';
import type { Multiplexer } from '../../connection/multiplexer.ts';
import type { Ask } from '../session/listeners.ts';
import { lower } from '../translation.ts';

/** How long the list is cached. Only the replica with the GET stream is notified of changes. */
const KNOWN_FOR_MS = 60_000;
const MAX_PAGES = 100;

export function offersTasks(capabilities: Json | undefined): boolean {
  return capabilities?.get('tasks')?.get('requests')?.get('tools')?.get('call') !== undefined;
}

/** Hosts are not offered 2025 tasks, so a tool that requires one is run as a task here and looks like a plain call. */
export class TaskTools {
  private list: (() => Promise<ReadonlySet<string>>) | undefined;
  private listedAt = 0;

  constructor(
    private readonly multiplexer: Multiplexer,
    private readonly ask: Ask,
    private readonly ttl: number,
  ) {}

  forget(): void {
    this.list = undefined;
  }

  /** A server must refuse a plain call to such a tool without running it, so the list is fetched only after a refusal. */
  async call(outbound: OutboundRequest): Promise<Message> {
    const response = await this.multiplexer.request(outbound, outbound.request, lower);
    return asksForTask(response) && (await this.requiresTask(outbound)) ? this.runAsTask(outbound) : response;
  }

  private async requiresTask({ request, cancellation }: OutboundRequest): Promise<boolean> {
    if (!this.list || performance.now() - this.listedAt > KNOWN_FOR_MS) {
      this.list = lazy(() => this.fetch());
      this.listedAt = performance.now();
    }
    const required = await cancellation.race(this.list().catch(() => undefined));
    return required?.has(request.name ?? '') ?? false;
  }

  private async fetch(): Promise<ReadonlySet<string>> {
    const required = new Set<string>();
    let cursor: string | undefined;
    for (let page = 0; page < MAX_PAGES && (page === 0 || cursor); page++) {
      const { result } = await this.ask('tools/list', { cursor });
      for (const tool of result?.get('tools')?.items ?? []) {
        if (tool.get('execution')?.get('taskSupport')?.string === 'required')
          required.add(tool.get('name')?.string ?? '');
      }
      cursor = result?.get('nextCursor')?.string;
    }
    return required;
  }

  private async runAsTask(outbound: OutboundRequest): Promise<Message> {
    const lowered = outbound.request.edit((splice) => lower(splice, outbound.request));
    const asTask = lowered.edit((splice) => splice.set(lowered.params as Json, 'task', { ttl: this.ttl }));
    const created = await this.multiplexer.request(outbound, asTask);
    const taskId = created.result?.get('task')?.get('taskId');
    if (!taskId) return created;
    try {
      return await this.multiplexer.request(outbound, Message.request(0, 'tasks/result', { taskId }));
    } catch (error) {
      this.ask('tasks/cancel', { taskId }).catch(() => {});
      // The tool has started, whatever became of this request, so the call must not be sent again.
      throw outbound.cancellation.reason ?? lostTask(error);
    }
  }
}

/** Tasks, "Tool-Level Negotiation", has the refusal as an error. The official SDKs turn it into a tool's error. */
function asksForTask({ outcome, errorCode, result }: Message): boolean {
  if (outcome !== 'tool_error') return errorCode === METHOD_NOT_FOUND || errorCode === INVALID_REQUEST;
  return /-32601|task[- ]augment/i.test(result?.get('content')?.items[0]?.get('text')?.string ?? '');
}

function lostTask(cause: unknown): Fault {
  const message =
    'The server started the call, and its result could not be fetched. Check its effect before repeating it.';
  return new Fault('outcome_unknown', message, { cause });
}
