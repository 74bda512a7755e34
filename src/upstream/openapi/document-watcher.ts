import { subtle } from 'node:crypto';
import type { HeaderFields } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import { withTimeout } from '../../runtime/timeout.ts';
import { reasonOf } from '../../telemetry/error-summary.ts';
import type { UpstreamContext } from '../upstream.ts';
import { Routes } from './call/routes.ts';
import { convertInThread } from './conversion-thread.ts';
import { DocumentFault, type DocumentVersion, fetchDocument, readDocument } from './document-source.ts';
import type { Api } from './operation.ts';
import { isUrl } from './service-urls.ts';

const FILE_POLL_MS = 1000;
const URL_POLL_MS = 10_000;
/** A large document with no ETag is fetched less often, so that it averages this many bytes a millisecond. */
const POLL_RATE = 100;
const FETCH_TIMEOUT_MS = 30_000;
/** While there is no document, calls look for it again at most this often. */
const RETRY_MS = 500;
const MAX_LOGGED = 100;

export interface LoadedApi extends Api {
  readonly router: Routes;
}

/** Keeps the last good version of a server's document, and looks for a newer one in the background. */
export class DocumentWatcher {
  current: LoadedApi | undefined;
  /** Why the latest version is not the one that is served. */
  failure: Fault | undefined;
  private credential: HeaderFields | undefined;
  private seen: { validator: string | undefined; digest: string; size: number; failure?: Fault } | undefined;
  private checking: Promise<void> | undefined;
  private checkedAt = Number.NEGATIVE_INFINITY;
  private readonly closed = new Cancellation();

  constructor(
    private readonly location: string,
    private readonly context: UpstreamContext,
    private readonly onChange: () => void,
  ) {
    this.watch().catch(() => {});
  }

  /** The document may be behind the gateway's own credential, which only calls carry. */
  offer(credential: HeaderFields | undefined): void {
    if (!credential || credential === this.credential) return;
    this.credential = credential;
    this.checkedAt = Number.NEGATIVE_INFINITY;
  }

  /** The current version, or else the first, or else the reason that there is none. */
  async get(): Promise<LoadedApi> {
    if (!this.current) await this.checking;
    if (!this.current && performance.now() - this.checkedAt > RETRY_MS) await this.check();
    return this.current ?? Promise.reject(this.failure);
  }

  close(): void {
    this.closed.cancel();
  }

  private async watch(): Promise<void> {
    for (;;) {
      await this.check();
      // Callers could edit this file, so only a reload of the config brings a new version.
      if (this.current && 'documentDigest' in this.context.entry) return;
      const cost = this.seen?.validator ? 0 : (this.seen?.size ?? 0) / POLL_RATE;
      await this.closed.sleep(isUrl(this.location) ? Math.max(URL_POLL_MS, cost) : FILE_POLL_MS);
    }
  }

  private check(): Promise<void> {
    if (this.checking) return this.checking;
    this.checkedAt = performance.now();
    this.checking = this.load()
      .then(() => this.seen?.failure, Fault.from)
      .then((failure) => {
        this.checking = undefined;
        this.report(failure);
      });
    return this.checking;
  }

  private async load(): Promise<void> {
    const version = await this.read();
    if (!version) return;
    const { bytes, validator } = version;
    const digest = Buffer.from(await subtle.digest('SHA-256', bytes as Buffer<ArrayBuffer>)).toString('hex');
    const seen = { validator, digest, size: bytes.length };
    if (digest === this.seen?.digest) {
      this.seen.validator = validator;
      return;
    }
    const { name, entry, bounds, personalHeaders = [] } = this.context;
    const settings = {
      documentUrl: isUrl(this.location) ? this.location : undefined,
      serviceUrl: entry.url?.[0],
      headers: [
        ...Object.keys(entry.headers),
        ...personalHeaders,
        ...(entry.auth?.type === 'identity' ? [entry.auth.header] : []),
      ],
      maxBytes: bounds.serverMessage,
    };
    const outcome = await convertInThread({ file: bytes, settings }, this.closed);
    this.seen = 'api' in outcome ? seen : { ...seen, failure: new DocumentFault(name, outcome.problem) };
    if ('api' in outcome) this.serve(outcome.api);
  }

  private read(): Promise<DocumentVersion | undefined> {
    const { location, context, credential, seen } = this;
    if (!isUrl(location)) return readDocument(location, seen?.validator, context);
    const fetch = (cancellation: Cancellation) =>
      fetchDocument(location, seen?.validator, context, credential, cancellation);
    return withTimeout(context.name, FETCH_TIMEOUT_MS, fetch, this.closed);
  }

  private serve(api: Api): void {
    const { name: server, telemetry } = this.context;
    const isChange = this.current ? Buffer.compare(this.current.tools, api.tools) !== 0 : this.failure !== undefined;
    this.current = { ...api, router: new Routes(api.routes) };
    telemetry.log.info({ server, tools: api.operations.size }, 'An OpenAPI document was read.');
    const leftOut = api.summaries.flatMap(({ name, leftOut: reason }) => (reason ? { name, reason } : []));
    if (leftOut.length > 0) {
      const fields = { server, count: leftOut.length, leftOut: leftOut.slice(0, MAX_LOGGED) };
      telemetry.log.warn(fields, 'Some operations of an OpenAPI document are left out.');
    }
    if (isChange) this.onChange();
  }

  private report(failure: Fault | undefined): void {
    // The token has expired while no one called. The next call brings another.
    if (this.current && failure?.details.response?.status === 401) return;
    const [before, reason] = [this.failure, failure].map((fault) => fault && reasonOf(fault.cause ?? fault));
    this.failure = failure;
    if (!failure || reason === before || this.closed.reason) return;
    const effect = this.current ? 'The last good one is served.' : 'Its server has no tools.';
    this.context.telemetry.log.warn(
      { server: this.context.name, reason },
      `An OpenAPI document cannot be read. ${effect}`,
    );
  }
}
