import type { Json } from '../json/json.ts';
import { Message } from './message.ts';

/**
 * A response to a list request, with its items kept apart from the rest. Many hosts are sent the same items, so they
 * are neither copied nor read again for each, and what is made from them can be remembered by their buffer.
 */
export class ListResponse extends Message {
  constructor(
    /** The response with an empty list. */
    readonly frame: Message,
    /** The result's field that holds the list. */
    readonly field: string,
    /** The list, as a JSON array. */
    readonly items: Buffer,
  ) {
    super(frame.edit((splice) => splice.replace(frame.result?.get(field) as Json, items)).pieces, undefined, 'ok');
  }
}
