import type { Item, Ports, Write } from '../../core/ports/index.ts';
import { digest, putRecord } from '../../core/store/index.ts';
import { type RunName, runPartition } from '../../features/workflows/index.ts';
import type { LineOf } from './lines.ts';

/** Lists the buffered messages that an import stored. An import brings no log for a signal, so no log leads to them. */
export const IMPORTED_INDEX = [0, 'mail#imported'] as const;

/** Stores a buffered message as its workflow would, but lists it in the index and names its run in the item's body. */
export function putImported(
  ports: Ports,
  { workflow, run, slot, mail, expires }: LineOf<'mail'>,
): Promise<Write> {
  const name: RunName = { workflow, id: run };
  const key = { pk: runPartition(name), sk: slot };
  const indexes = [{ partition: IMPORTED_INDEX[1], sort: digest(key.pk, key.sk) }];
  return putRecord(ports, key, mail, { expect: 0, expires, indexes, body: JSON.stringify(name) });
}

/** The run of a buffered message that an import stored, or undefined if the workflow itself stored the message. */
export function importedRunOf({ body }: Item): RunName | undefined {
  return body ? JSON.parse(body) : undefined;
}
