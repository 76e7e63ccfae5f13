import { type Consumer, type Member, sharedWorker } from '../../core/delivery/index.ts';
import type { CursorId } from '../../core/log/index.ts';
import { required } from '../../core/ports/index.ts';
import { type HandlerFactory, newLock, type Runtime } from '../../core/runtime/index.ts';
import type { Projection } from '../../model/views/index.ts';
import { indexEntries } from './indexes.ts';
import { type Evolve, evolvingCopies } from './writing/late-events.ts';
import { type Projector, projector } from './writing/projector.ts';
import { evolveRow } from './writing/rows.ts';
import { rowsDraft } from './writing/rows-draft.ts';
import { isTraced } from './writing/trace.ts';

type View = Projector<Projection>;

/** Keeps the views that share a function. `self.config` has the id of the view in each of its files. */
export const create: HandlerFactory = (context) => {
  const { runtime, self, modules } = context;
  const views = new Map(
    (self.config as readonly string[]).map((id, index) => {
      const projection = modules[self.files[index] ?? '']?.default as Projection;
      return [id, projector(runtime, id, projection)];
    }),
  );
  const crossKey = crossKeyConsumer(runtime, views);
  const memberOf = (view: View): Member => ({
    consumer: view.projection.key ? crossKey : perKeyConsumer(runtime, view),
    cursorsOf: async (woken) =>
      (await view.cursorsOf(woken)).map((id) => ({ id, subscriber: view.planFor(id) })),
  });
  return sharedWorker(context, new Map([...views].map(([id, view]) => [id, memberOf(view)])));
};

/** Keeps one row for each log. The row is the cursor's value, so one put stores it with the progress. */
function perKeyConsumer(runtime: Runtime, view: View): Consumer {
  const { projection, retryOf, revisits, open, planFor, tableFor, announcerFor } = view;
  const evolve: Evolve = (row, delivery, key) => evolveRow(projection, row, open(delivery), key);
  const evolveCopy = projection.on.some(({ remote }) => remote) && evolvingCopies(runtime, planFor, evolve);
  return {
    kind: 'per-key',
    retryOf,
    revisits,
    indexesOf(value, cursor) {
      const { indexes, rows } = tableFor(cursor);
      return indexEntries(indexes, rows, cursor.key, value);
    },
    wakeupsOf: (before, after, cursor) => announcerFor(cursor)?.(cursor.key, before, after) ?? [],
    handle: (delivery, _, { id, value, suspected }) =>
      evolveCopy ? evolveCopy(value, delivery, id, suspected) : { value: evolve(value, delivery, id.key) },
  };
}

/** Keeps rows that many logs change. The rows and progress of all views share a transaction, so each event counts once. */
function crossKeyConsumer(runtime: Runtime, views: ReadonlyMap<string, View>): Consumer {
  const viewOf = ({ subscriber }: CursorId): View =>
    required(views.get(subscriber), `the view ${subscriber}`);
  const hasTraces = [...views.values()].some(({ projection }) => isTraced(projection));
  const revisits = (cursor: CursorId): boolean => viewOf(cursor).revisits(cursor);
  return {
    kind: 'batch',
    lock: newLock(),
    retryOf: (delivery, cursor) => viewOf(cursor).retryOf(delivery),
    revisits,
    // A generation that is being built has transactions of its own, so that its backlog delays no live view.
    targetOf: (_, cursor) => (revisits(cursor) ? `${cursor.subscriber}#${cursor.branch}` : ''),
    open: async () => rowsDraft(runtime, viewOf, hasTraces),
  };
}
