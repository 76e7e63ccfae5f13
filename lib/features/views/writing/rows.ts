import { assertFits, jsonCopy, nextState } from '../../../core/contracts/index.ts';
import { PermanentError } from '../../../model/errors.ts';
import type { Envelope } from '../../../model/messages.ts';
import type { Projection } from '../../../model/views/index.ts';
import { assertIndexable } from '../indexes.ts';

/** The row after one more event, or null for none. The row that is passed in stays as it is. */
export function evolveRow(projection: Projection, row: unknown, event: Envelope, key: string): unknown {
  const { name, initial, indexes } = projection;
  const next = nextState(projection, name, () => {
    const returned = projection.evolve(jsonCopy(row ?? initial, name), event, key);
    if (returned !== undefined) return returned;
    throw new PermanentError(
      'invalid-data',
      `evolve returned nothing for ${event.type}: return the row, or null`,
    );
  });
  if (next === null) return null;
  assertIndexable(indexes, next, name);
  assertFits(next, name);
  return next;
}
