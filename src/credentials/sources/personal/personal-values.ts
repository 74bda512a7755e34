import { z } from 'zod';
import { fillPerCaller, perCallerUses, personalNamesIn } from '../../../config/per-caller.ts';
import type { Caller } from '../../../protocol/call.ts';
import { Fault } from '../../../protocol/errors.ts';
import type { Message } from '../../../protocol/message.ts';
import { randomId } from '../../../state/keys.ts';
import type { UpstreamContext } from '../../../upstream/upstream.ts';
import { Accounts, type Need } from '../../connect/accounts.ts';
import {
  type Account,
  accountRecord,
  type ConnectionKind,
  type Connections,
  type Owner,
} from '../../connect/connections.ts';
import { noCredential } from '../../faults.ts';
import { type Credential, RECHECK_MS } from '../../source.ts';
import { bindingOf } from './binding.ts';
import { explainError, explainFault } from './refusals.ts';

export const MAX_VALUE_LENGTH = 4096;
/** Values that are in use are stored again this often, so that only those which no one uses expire. */
const RENEW_MS = 30 * 86_400_000;

const personalRecord = accountRecord.extend({ values: z.record(z.string(), z.string()), renewedAt: z.number() });
export type PersonalRecord = z.output<typeof personalRecord>;

export const PERSONAL_VALUES: ConnectionKind<PersonalRecord> = {
  prefix: 'personal:',
  schema: personalRecord,
  describe: ({ values }) => ({ values: Object.keys(values) }),
};

/** One field of the form. */
export interface PersonalField {
  readonly name: string;
  readonly label: string;
  readonly help?: string | undefined;
  readonly secret?: boolean | undefined;
}

/** The values that each person enters for one server's `${personal:NAME}`. They leave here only in calls to it. */
export class PersonalValues extends Accounts<PersonalRecord> {
  readonly fields: readonly PersonalField[];

  constructor(connections: Connections<PersonalRecord>, context: UpstreamContext) {
    super(bindingOf(context), connections, context);
    const labels = new Map(Object.entries(context.entry.personal ?? {}));
    this.fields = perCallerUses(context.entry).personal.map((name) => ({
      ...labels.get(name),
      name,
      label: labels.get(name)?.label ?? name,
    }));
  }

  /** Absent until the person has entered every value. */
  async read(caller: string): Promise<Account | undefined> {
    const record = await this.connections.read(this.nameOf(caller));
    return record && this.isComplete(record) ? accountRecord.parse(record) : undefined;
  }

  /** The names of the values that the person has entered. */
  async enteredBy(caller: string): Promise<string[]> {
    return Object.keys((await this.connections.read(this.nameOf(caller)))?.values ?? {});
  }

  /** Stores what was typed. A blank keeps the earlier value. If any field has a problem, it stores nothing and returns those. */
  async save(person: Owner & { key: string }, typed: (name: string) => string): Promise<Map<string, string>> {
    const earlier = new Map(Object.entries((await this.connections.read(this.nameOf(person.key)))?.values ?? {}));
    const values = this.fields.map(({ name }) => [name, typed(name).trim() || earlier.get(name) || ''] as const);
    const problems = new Map<string, string>();
    for (const [name, value] of values) {
      const problem = this.problemWith(name, value);
      if (problem) problems.set(name, problem);
    }
    if (problems.size > 0) return problems;
    const { issuer, subject, email, aliases } = person;
    const made = { id: randomId(), owner: { issuer, subject, email, aliases }, server: this.server, scopes: [] };
    const times = { connectedAt: Date.now(), renewedAt: Date.now() };
    await this.connections.add(this.nameOf(person.key), { ...made, ...times, values: Object.fromEntries(values) });
    return problems;
  }

  async disconnect(caller: string): Promise<void> {
    await this.connections.remove(this.nameOf(caller), 'The person removed their values.');
  }

  async obtain(caller: Caller): Promise<Credential> {
    const isStale = ({ renewedAt }: PersonalRecord) => Date.now() - renewedAt > RENEW_MS;
    const record = await this.connections
      .fresh(this.nameOf(caller.key), isStale, async (stale) => ({ ...stale, renewedAt: Date.now() }))
      .catch((error) => Promise.reject(noCredential(this.server, error)));
    if (!record || !this.isComplete(record))
      throw new Fault('not_connected', `You have not entered your own values for "${this.server}".`);
    const { id, values } = record;
    const headers = Object.entries(this.context.entry.headers)
      .filter(([, text]) => personalNamesIn(text).length > 0)
      .map(([name, text]) => [name.toLowerCase(), fillPerCaller(text, { personal: values })]);
    const lifetime = { renewAt: Date.now() + RECHECK_MS, expiresAt: Number.POSITIVE_INFINITY };
    const carried = this.context.entry.command === undefined ? Object.fromEntries(headers) : values;
    return { ...lifetime, token: id, connection: id, headers: carried, personalValues: values };
  }

  explain(sending: Promise<Message>, { personalValues }: Credential): Promise<Message> {
    return sending.then(
      (response) => (response.outcome === 'ok' ? response : explainError(this.context, personalValues, response)),
      (fault) => Promise.reject(explainFault(this.context, personalValues, fault)),
    );
  }

  wording({ replaces }: Need): string {
    const what = new Intl.ListFormat('en').format(this.fields.map(({ label }) => label));
    const verb = this.context.entry.command === undefined ? 'refused' : 'would not start with';
    const problem = `The server "${this.server}" ${replaces ? `${verb} your` : 'needs your own'} ${what}.`;
    return `${problem} ${replaces ? 'Replace' : 'Enter'} that on the gateway's page, and never in this conversation.`;
  }

  private isComplete({ values }: PersonalRecord): boolean {
    return this.fields.every(({ name }) => Object.hasOwn(values, name));
  }

  private problemWith(name: string, value: string): string | undefined {
    if (value === '') return 'Enter this value.';
    if (value.length > MAX_VALUE_LENGTH) return `It is longer than ${MAX_VALUE_LENGTH} characters.`;
    if (/[\p{Cc}\p{Cf}\p{Cs}]/u.test(value)) return 'It has a line break or an invisible character. Copy it again.';
    const headers = Object.entries(this.context.entry.headers).filter(([, text]) =>
      personalNamesIn(text).includes(name),
    );
    if (headers.length > 0 && /[^ -~]/.test(value)) return 'It has a character that is not ASCII. Copy it again.';
    const isOneCookie = headers.some(([header, text]) => /^cookie$/i.test(header) && text.includes('='));
    return isOneCookie && value.includes(';') ? 'It has a semicolon. Enter only the one value.' : undefined;
  }
}
