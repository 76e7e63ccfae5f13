import type { ItemKey, Ports } from '../../core/ports/ports.ts';
import { required } from '../../core/ports/required.ts';
import { updateRecord } from '../../core/store/records.ts';

const STARTS: ItemKey = { pk: 'registry#starts', sk: '-' };

const NUMBERS_PER_START = 2 ** 32;

/** Makes `Ports.nextOrder`. Each start takes a range of numbers above those of the last, so a call needs no write. */
export async function orderCounter(ports: Ports): Promise<() => number> {
  const starts = await updateRecord<number>(ports, STARTS, (count = 0) => count + 1);
  let order = required(starts, 'the count of starts') * NUMBERS_PER_START;
  return () => ++order;
}
