import { worker } from '../../core/delivery/worker.ts';
import type { Role } from '../../core/runtime/runtime.ts';
import { indexEntries } from './indexes.ts';
import { projector } from './projector.ts';
import { evolveRow } from './rows.ts';

/** Keeps one row for each log. The row is the lane's value, so one put stores it with the progress. */
export const create: Role = (context) => {
  const { projection, consumer, open, tableOf } = projector(context);
  return worker(context, {
    ...consumer,
    kind: 'follower',
    indexesOf(value, lane) {
      const { indexes, rows } = tableOf(lane);
      return indexEntries(indexes, rows, lane.key, value);
    },
    handle: (delivery, _, { id, value }) => ({ value: evolveRow(projection, value, open(delivery), id.key) }),
  });
};
