import type { Call } from '../../protocol/call.ts';
import { INVALID_PARAMS, METHOD_NOT_FOUND } from '../../protocol/errors.ts';
import { Message } from '../../protocol/message.ts';
import { ACKNOWLEDGED, LIST_CHANGES, LISTEN, listFlagsIn, META } from '../../protocol/methods.ts';
import { MODERN_VERSION } from '../../protocol/versions.ts';
import { untilCancelled } from '../../runtime/timeout.ts';
import { reasonOf } from '../../telemetry/error-summary.ts';
import type { Upstream, UpstreamContext } from '../upstream.ts';
import { RestClient } from './call/rest-client.ts';
import { BadArguments } from './call/styles.ts';
import { DocumentWatcher, type LoadedApi } from './document-watcher.ts';
import type { OperationSummary } from './operation.ts';

/** The list is the same for everyone, and listeners are told when it changes. */
const CACHE_HINTS = { ttlMs: 10_000, cacheScope: 'public' };

/** A REST service as a server: its OpenAPI document answers discovery and lists, and a tool's call is one request. */
export class OpenApiServer implements Upstream {
  readonly perCaller = false;
  readonly detected = { era: 'modern', transport: 'openapi' } as const;
  private readonly client: RestClient;
  private readonly document: DocumentWatcher;
  private readonly listeners = new Set<Call>();
  private readonly ownAnswers = new WeakSet<Message>();

  constructor(
    location: string,
    private readonly context: UpstreamContext,
  ) {
    this.client = new RestClient(context);
    this.document = new DocumentWatcher(location, context, () => {
      for (const call of this.listeners) call.notify(Message.notification(LIST_CHANGES.toolsListChanged));
    });
  }

  /** Every operation of the document that is served. Absent until one has been read. */
  get operations(): readonly OperationSummary[] | undefined {
    return this.document.current?.summaries;
  }

  /** What the document has and hosts do not get, and why. */
  get withheld(): { name: string; reason: string }[] {
    const { current, failure } = this.document;
    const stale =
      current && failure ? [{ name: 'The latest document', reason: reasonOf(failure.cause ?? failure) }] : [];
    return [
      ...stale,
      ...(this.operations ?? []).flatMap(({ name, leftOut }) => (leftOut ? { name, reason: leftOut } : [])),
    ];
  }

  send(call: Call): Promise<Message> {
    if (call.request.method === LISTEN) return this.listen(call);
    // The document is everyone's, so it is never fetched with one person's credential.
    if (this.context.entry.auth?.type === 'clientCredentials') this.document.offer(call.credential);
    const { current } = this.document;
    if (current) return this.answer(call, current);
    return call.cancellation.race(this.document.get()).then((api) => this.answer(call, api));
  }

  isOwnAnswer(response: Message): boolean {
    return this.ownAnswers.has(response);
  }

  /** Discovery is answered from the document, so health takes a request of its own. */
  async probe(call: Call): Promise<void> {
    await this.client.probe(call, this.document.current?.basePath ?? '');
  }

  async deliver(): Promise<void> {}

  async idle(): Promise<void> {}

  close(): Promise<void> {
    this.document.close();
    return this.client.close();
  }

  private async answer(call: Call, api: LoadedApi): Promise<Message> {
    const { request } = call;
    const operation = request.method === 'tools/call' ? api.operations.get(request.name ?? '') : undefined;
    let response: Message;
    try {
      if (operation) return await this.client.call(call, operation, api);
      response = this.describe(request, api);
    } catch (error) {
      if (!(error instanceof BadArguments)) throw error;
      call.record.unsent = true;
      response = Message.toolError(request.id, `Invalid arguments: ${error.message}`);
    }
    this.ownAnswers.add(response);
    return response;
  }

  private describe({ id, method, name, params }: Message, { title, version = '0', tools }: LoadedApi): Message {
    const _meta = { [META.serverInfo]: { name: this.context.name, title, version } };
    const result = (fields: object) =>
      Message.result(id, { resultType: 'complete', ...fields, ...CACHE_HINTS, _meta }, 'ok');
    if (method === 'server/discover')
      return result({ supportedVersions: [MODERN_VERSION], capabilities: { tools: { listChanged: true } } });
    if (method === 'tools/call') return Message.error(id, INVALID_PARAMS, `Unknown tool: ${name}`);
    if (method !== 'tools/list') return Message.error(id, METHOD_NOT_FOUND, `Method not found: ${method}`);
    if (params?.get('cursor')) return Message.error(id, INVALID_PARAMS, 'Invalid cursor.');
    return result({ tools: Buffer.from(tools.buffer, tools.byteOffset, tools.length) });
  }

  private async listen(call: Call): Promise<never> {
    const wantsTools = listFlagsIn(call.request.params?.get('notifications')).includes('toolsListChanged');
    call.notify(Message.notification(ACKNOWLEDGED, { notifications: { toolsListChanged: wantsTools || undefined } }));
    if (wantsTools) this.listeners.add(call);
    return untilCancelled(call.cancellation).finally(() => this.listeners.delete(call));
  }
}
