export const NO_ROUTE = 'The admin API has no such route.';

/** A refusal by the admin API. Its message is sent to the client. */
export class ApiError extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
  ) {
    super(message);
  }
}
