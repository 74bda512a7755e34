import { digest } from '../../runtime/digest.ts';
import { columnText, type Sql } from '../database/tables.ts';

/** Well inside both databases' limits on the parameters of a statement. */
const MAX_LOOKUP = 1000;

/** Finds or adds the row of each caller, given as JSON, and returns their ids by that JSON. */
export async function storeCallers(sql: Sql, callers: Iterable<string>, day: number): Promise<Map<string, number>> {
  const byDigest = new Map([...callers].map((caller) => [digest(caller, 16), caller]));
  // Replicas that lock rows in one order cannot deadlock.
  const digests = [...byDigest.keys()].sort();
  const known = new Map<string, number>();
  for (let at = 0; at < digests.length; at += MAX_LOOKUP) {
    const rows = await sql
      .selectFrom('portico_callers')
      .select(['digest', 'id'])
      .where('digest', 'in', digests.slice(at, at + MAX_LOOKUP))
      .where('day', '>=', day)
      .execute();
    for (const row of rows) known.set(row.digest, row.id);
  }
  const ids = new Map<string, number>();
  for (const each of digests) {
    const caller = byDigest.get(each) as string;
    ids.set(caller, known.get(each) ?? (await storeCaller(sql, each, caller, day)));
  }
  return ids;
}

async function storeCaller(sql: Sql, digest: string, json: string, day: number): Promise<number> {
  const { key, ...fields } = JSON.parse(json);
  // A change through the admin API is found under the person who made it.
  const { subject, email } = fields.by ?? fields;
  const { id } = await sql
    .insertInto('portico_callers')
    .values({
      digest,
      day,
      key: columnText(key),
      subject: columnText(subject),
      person: columnText(email ?? subject),
      client: columnText(fields.client),
      host: columnText(fields.host),
      fields: JSON.stringify(fields),
    })
    .onConflict((conflict) => conflict.column('digest').doUpdateSet({ day }))
    .returning('id')
    .executeTakeFirstOrThrow();
  const groups: string[] = fields.groups ?? [];
  for (let at = 0; at < groups.length; at += MAX_LOOKUP) {
    await sql
      .insertInto('portico_caller_groups')
      .values(groups.slice(at, at + MAX_LOOKUP).map((name) => ({ caller: id, name: columnText(name) })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  return id;
}
