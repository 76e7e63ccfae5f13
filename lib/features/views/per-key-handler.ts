import { worker } from '../../core/delivery/index.ts';
import type { HandlerFactory } from '../../core/runtime/index.ts';
import type { Projection } from '../../model/views/index.ts';
import { indexEntries } from './indexes.ts';
import { projector } from './projector.ts';
import { evolveRow } from './rows.ts';

/** Keeps one row for each log. The row is the cursor's value, so one put stores it with the progress. */
export const create: HandlerFactory = (context) => {
  const { projection, consumer, open, tableFor, announcerFor } = projector<Projection>(context);
  return worker(context, {
    ...consumer,
    kind: 'per-key',
    indexesOf(value, cursor) {
      const { indexes, rows } = tableFor(cursor);
      return indexEntries(indexes, rows, cursor.key, value);
    },
    wakeupsOf: (before, after, cursor) => announcerFor(cursor)?.(cursor.key, before, after) ?? [],
    handle: (delivery, _, { id, value }) => ({ value: evolveRow(projection, value, open(delivery), id.key) }),
  });
};
