import type { ItemKey, Ports } from '../../../core/ports/ports.ts';
import { readValue, updateRecord } from '../../../core/store/records.ts';
import { BatonError } from '../../../model/errors.ts';

/** Holds the name of its own table. In a restored table, it therefore names the table that the backup was made of. */
const HOME: ItemKey = { pk: 'registry#table', sk: '-' };

export async function readHome(ports: Ports): Promise<string | undefined> {
  return readValue<string>(ports, HOME);
}

export async function recordHome(ports: Ports, table: string): Promise<void> {
  await updateRecord<string>(ports, HOME, (stored) => (stored === table ? undefined : table));
}

/** Refuses a deploy onto a restored table that has not been checked, because workers would build on half a transaction. */
export async function assertChecked(ports: Ports, table: string): Promise<void> {
  const home = (await readHome(ports)) ?? table;
  if (home === table) return;
  const message = `The table ${table} was restored from ${home}, and may hold half a transaction. Run \`npx baton check-restore ${table}\`, and deploy again.`;
  throw new BatonError('unsafe-deploy', message);
}
