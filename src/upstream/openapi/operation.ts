/** How a value is written in a URL, a header or a form. See "Style Values" in the OpenAPI specification. */
export interface Serialization {
  /** One of the specification's styles, or `json` for a value that is sent as JSON text. */
  readonly style: string;
  readonly explode: boolean;
  readonly allowReserved?: boolean | undefined;
  /** Takes the comma's place between the items of an array. */
  readonly delimiter?: string | undefined;
}

export interface Parameter extends Serialization {
  /** The tool's argument, which is `name` unless another parameter has that too. */
  readonly argument: string;
  readonly name: string;
  readonly in: 'path' | 'query' | 'querystring' | 'header' | 'cookie';
  readonly required: boolean;
  /** What its schema rules out. An object or an array would be written as several parameters. */
  readonly refuses: readonly string[];
}

/** One field of a form or a multipart body. */
export interface Field {
  readonly serialization?: Serialization | undefined;
  readonly contentType?: string | undefined;
  /** The argument is a file, in base64. */
  readonly isFile?: boolean | undefined;
}

export interface Body {
  readonly kind: 'json' | 'lines' | 'form' | 'multipart' | 'text' | 'binary';
  readonly mediaType: string;
  readonly required: boolean;
  readonly fields?: ReadonlyMap<string, Field> | undefined;
}

/** What it takes to turn a tool's arguments into a request. */
export interface Operation {
  readonly method: string;
  /** The whole path from the origin, with `{name}` for each parameter. */
  readonly path: string;
  /** What the service's URL and the document's path put in every query. */
  readonly query: string;
  readonly parameters: readonly Parameter[];
  readonly body: Body | undefined;
  readonly accept: string;
}

/** An operation of the document, as operators see it. */
export interface OperationSummary {
  readonly name: string;
  readonly method: string;
  /** As the document has it. */
  readonly path: string;
  readonly tags: string[];
  readonly summary: string | undefined;
  /** Why it is not a tool. */
  readonly leftOut?: string;
}

/** A document, converted. */
export interface Api {
  readonly title: string | undefined;
  readonly version: string | undefined;
  /** The path that the service is under, with no final slash. */
  readonly basePath: string;
  /** The JSON array of the tools' definitions. */
  readonly tools: Uint8Array;
  /** By the name of the tool. */
  readonly operations: ReadonlyMap<string, Operation>;
  /** The method and whole path of every operation, tool or not. */
  readonly routes: readonly Pick<Operation, 'method' | 'path'>[];
  readonly summaries: readonly OperationSummary[];
}

/** RFC 9110 §9.2.1, and QUERY. Only these are sent again after a failure. */
export const SAFE_METHODS: ReadonlySet<string> = new Set(['GET', 'HEAD', 'OPTIONS', 'QUERY']);

export const BODY_ARGUMENT = 'body';

export function isJsonType(mediaType: string): boolean {
  return /^[^;]*[/+]json\s*(;|$)/i.test(mediaType);
}

export function isTextType(mediaType: string): boolean {
  return /^text\/|[/+-](xml|ya?ml|(nd)?json|jsonl|json-seq|javascript|graphql|sql|toml|csv|jwt|urlencoded|diff|patch)\s*(;|$)/i.test(
    mediaType,
  );
}
