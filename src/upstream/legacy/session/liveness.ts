import type { Json } from '../../../json/json.ts';
import { Fault } from '../../../protocol/errors.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import { Expired } from '../../faults.ts';
import { declaredList } from '../declared-list.ts';

const PING_MS = 2000;

type Request = (method: string, params: undefined, cancellation: Cancellation) => Promise<Message>;

/** Checks that a server still serves a session. Some refuse or ignore `ping`, and are asked for a list instead. */
export class Liveness {
  private answersPing = true;

  constructor(private readonly request: Request) {}

  async check(capabilities: Json | undefined, cancellation: Cancellation): Promise<void> {
    if (this.answersPing && (await this.ping(cancellation))) return;
    await this.request(declaredList(capabilities), undefined, cancellation);
    this.answersPing = false;
  }

  private async ping(cancellation: Cancellation): Promise<boolean> {
    const late = () => new Fault('server_timeout', 'The server did not answer a ping.');
    try {
      await cancellation.within(PING_MS, late, (bounded) => this.request('ping', undefined, bounded));
      return true;
    } catch (error) {
      const { kind, details } = Fault.from(error);
      if (error instanceof Expired || (kind === 'server_unreachable' && details.unsent)) throw error;
      return false;
    }
  }
}
