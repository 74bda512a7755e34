import type { Message } from '../protocol/message.ts';

/** A server's own JSON-RPC error, thrown past work that needed a result. The host gets it unchanged. */
export class ServerError extends Error {
  constructor(readonly response: Message) {
    super(response.error?.get('message')?.string);
  }
}

export function successful(response: Message): Message {
  if (response.error) throw new ServerError(response);
  return response;
}
