import { Fault } from '../../../protocol/errors.ts';
import type { Message } from '../../../protocol/message.ts';
import { refusedByStatus } from '../../../upstream/faults.ts';
import { SecretMask } from '../../../upstream/transports/stdio/secret-mask.ts';
import type { UpstreamContext } from '../../../upstream/upstream.ts';
import type { Credential } from '../../source.ts';
import { addressesOf } from '../oauth/urls.ts';

type Values = Credential['personalValues'];

/** How servers word the refusal of a key by the service behind them, which reaches us only as an error's text. */
const SOUNDS_REFUSED =
  /\b40[13]\b|unauthori[sz]ed|unauthenticated|not.authenticated|authenticat\w+.(fail|error|required)|(invalid|bad|wrong|incorrect|expired|revoked).{0,20}(key|token|credential|password|auth)|(key|token|credentials?|password).{0,20}(invalid|expired|revoked|refused|rejected)/i;
const MAX_SEARCHED_LENGTH = 2000;

/** An error response without the caller's values, which logs would keep, and with where to replace them if that may help. */
export function explainError({ name, entry, publicUrl }: UpstreamContext, values: Values, response: Message): Message {
  const node = response.errorText;
  if (node?.string === undefined) return response;
  let text = new SecretMask(entry, values).apply(node.string, false);
  if (SOUNDS_REFUSED.test(text.slice(0, MAX_SEARCHED_LENGTH)))
    text += `\nIf "${name}" refused the user's own key, they can replace it at ${addressesOf(publicUrl, name).page}`;
  return text === node.string ? response : response.edit((splice) => splice.replace(node, text));
}

/**
 * A fault without the caller's values, since a server's last failure is shown to others. A program that stops or
 * refuses the handshake has most likely refused them, and one person's bad key must not mark the server as down.
 */
export function explainFault({ name, entry }: UpstreamContext, values: Values, fault: unknown): unknown {
  if (!(fault instanceof Fault)) return fault;
  const { kind, message, details, cause } = fault;
  const isMissingProgram = cause instanceof Error && 'code' in cause;
  const failedToStart = details.unsent && (kind === 'server_unreachable' || kind === 'server_bad_reply');
  if (entry.command !== undefined && failedToStart && !isMissingProgram) return refusedByStatus(name, 401);
  const mask = new SecretMask(entry, values);
  const [masked, said, maskedCause] = [
    mask.apply(message, false),
    details.said && mask.apply(details.said, false),
    typeof cause === 'string' ? mask.apply(cause, false) : cause,
  ];
  return masked === message && said === details.said && maskedCause === cause
    ? fault
    : new Fault(kind, masked, { ...details, said, cause: maskedCause });
}
