import { evolveRow } from '../features/views/writing/rows.ts';
import { rowKeys } from '../features/views/writing/rows-draft.ts';
import type { Envelope } from '../model/messages.ts';
import type { Projection } from '../model/views/index.ts';

/** Adds an event to a view that is kept in a map. A removed row is null. */
export function foldInto(rows: Map<string, unknown>, projection: Projection, event: Envelope): void {
  for (const key of projection.key ? rowKeys(projection, event) : [event.key]) {
    rows.set(key, evolveRow(projection, rows.get(key), structuredClone(event), key));
  }
}
