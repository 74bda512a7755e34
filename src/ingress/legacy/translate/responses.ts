import { Json } from '../../../json/json.ts';
import { Splice } from '../../../json/splice.ts';
import { Fault, INVALID_PARAMS, RESOURCE_NOT_FOUND } from '../../../protocol/errors.ts';
import { ListResponse } from '../../../protocol/list-response.ts';
import type { Message } from '../../../protocol/message.ts';
import { CACHEABLE_METHODS } from '../../../protocol/methods.ts';
import { SINCE } from '../era.ts';
import { substituteBlock, textBlock } from './content.ts';

const loweredLists = new WeakMap<Buffer, Buffer>();

/** A modern response to the host's `request`, in the form that `version` allows. Every other byte stays. */
export function lowerResponse(response: Message, request: Message, version: string): Message {
  if (!(response instanceof ListResponse))
    return response.edit((splice) => lower(splice, response, request, version), response);
  const { frame, field, items } = response;
  return new ListResponse(
    lowerResponse(frame, request, version),
    field,
    request.method === 'tools/list' ? lowerTools(items) : items,
  );
}

function lowerTools(items: Buffer): Buffer {
  let lowered = loweredLists.get(items);
  if (!lowered) {
    const tools = Json.read(items);
    const splice = new Splice(tools);
    for (const tool of tools.items) lowerTool(splice, tool);
    lowered = splice.changed ? splice.toBytes() : items;
    loweredLists.set(items, lowered);
  }
  return lowered;
}

function lower(splice: Splice, response: Message, request: Message, version: string): void {
  const { json, result, error } = response;
  const { method } = request;
  if (!response.hasId(request.id as Json)) splice.set(json, 'id', request.id);
  if (result) {
    if ((response.resultType || 'complete') !== 'complete') {
      throw new Fault('server_bad_reply', `The server answered with a type of result that MCP ${version} lacks.`);
    }
    splice.remove(result, 'resultType');
    if (CACHEABLE_METHODS.has(method)) splice.remove(result, 'ttlMs').remove(result, 'cacheScope');
    if (method === 'tools/call') lowerToolResult(splice, result, version);
    else if (method === 'tools/list') for (const tool of result.get('tools')?.items ?? []) lowerTool(splice, tool);
    else if (method === 'prompts/get') lowerPrompt(splice, result, version);
  } else if (method === 'resources/read' && request.name !== undefined && response.errorCode === INVALID_PARAMS) {
    splice.set(error as Json, 'code', RESOURCE_NOT_FOUND);
  }
}

/** Hosts check a list as a whole, so one schema that they cannot read would cost them every tool. */
function lowerTool(splice: Splice, tool: Json): void {
  const output = tool.get('outputSchema');
  const describesObject = output?.get('type')?.string === 'object';
  if (!describesObject) splice.remove(tool, 'outputSchema');
  splice.remove(tool, 'execution');
  for (const schema of [tool.get('inputSchema'), describesObject ? output : undefined]) {
    for (const property of schema?.get('properties')?.members ?? []) {
      if (property.kind === 'boolean') splice.replace(property, property.isTrue ? {} : { not: {} });
    }
  }
}

/** Structured content must be an object (SEP-2106), and a host that cannot read it as it was needs it as text. */
function lowerToolResult(splice: Splice, result: Json, version: string): void {
  const structured = result.get('structuredContent');
  const content = result.get('content');
  if (content && version >= SINCE.structuredContent && (!structured || structured.isObject)) return;

  const blocks = content?.items ?? [];
  const lowered = blocks.map((block) => substituteBlock(block, version) ?? block);
  if (structured && !structured.isObject) splice.replace(structured, { result: structured });
  if (structured && !blocks.some((block) => block.get('type')?.string === 'text')) {
    lowered.push(textBlock(structured.text));
  }
  if (!content || lowered.some((block, index) => block !== blocks[index])) splice.set(result, 'content', lowered);
}

function lowerPrompt(splice: Splice, result: Json, version: string): void {
  for (const message of result.get('messages')?.items ?? []) {
    const block = substituteBlock(message.get('content'), version);
    if (block) splice.set(message, 'content', block);
  }
}
