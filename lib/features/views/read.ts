import { checkedKey } from '../../core/contracts/index.ts';
import { lastHeard, progressKeyOf, progressOf } from '../../core/delivery/index.ts';
import type { CursorId } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import type { Runtime, SubscriberPlan } from '../../core/runtime/index.ts';
import { type LogId, partitions, poll, readRecord, rereading } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { Projection, ViewPage, ViewReader, ViewSearch } from '../../model/views/index.ts';
import type { AnyIndex } from '../../model/views/projection.ts';
import { type Generation, knownGenerations, type Sources, sourcesIn } from './generations.ts';
import { ViewNotReady } from './not-ready.ts';
import { overlay } from './overlay.ts';
import { findRows, indexFor, needsIndex, type Table } from './search.ts';

const READ_TRIES = 5;

/** A caller's own write: the view must have everything that this log holds now. */
export interface Freshness {
  readonly log: LogId;
  readonly seconds: number;
}

export function subscriberOfView({ wiring }: Runtime, name: string): SubscriberPlan {
  return Object.values(wiring.subscribers).find(({ view }) => view === name) as SubscriberPlan;
}

/** Reads what is stored of a view. It refuses to give rows that have stopped following the logs. */
export function viewReader(runtime: Runtime, projection: Projection, fresh?: Freshness): ViewReader<unknown> {
  const { name } = projection;
  const subscriber = subscriberOfView(runtime, name);
  const awaited = fresh && Object.hasOwn(subscriber.homes, fresh.log.stream) ? fresh : undefined;
  const tableOf = ({ id, indexes }: Generation): Table => ({
    rows: partitions.view(subscriber.id, id),
    indexes,
  });

  /** Undefined while the view stands still because its code has changed. */
  async function sourcesNow(ofOneLog: boolean): Promise<Sources | undefined> {
    const generations = await knownGenerations(runtime, subscriber.id);
    if (!generations.some(({ status }) => status === 'live'))
      throw new ViewNotReady(`The view ${name} is still being filled`);
    // Until the deploy has given new code a generation, that code puts off every event.
    const isDeploying = generations[0]?.fingerprint !== subscriber.fingerprint;
    return isDeploying && !ofOneLog ? undefined : sourcesIn(generations, subscriber);
  }

  async function catchesUp({ log, seconds }: Freshness, ofOneLog: boolean): Promise<boolean> {
    const cursorsNow = async (): Promise<CursorId[]> =>
      ((await sourcesNow(ofOneLog)) ?? []).map(({ id }) => ({
        ...log,
        subscriber: subscriber.id,
        branch: id,
      }));
    const target = await lastHeard(runtime, subscriber, log);
    const watched = (await cursorsNow()).map((cursor) => progressKeyOf(subscriber, cursor).pk);
    const outcome = await poll(runtime, [partitions.registry, ...watched], seconds, async () => {
      const all = await progressOf(runtime, subscriber, await cursorsNow());
      if (all.some(({ position }) => position >= target)) return true;
      return all.at(-1)?.deliveryState.state === 'parked' ? false : undefined;
    });
    return outcome ?? false;
  }

  /** A generation that is replaced during a read may be half deleted, so that read is made again. */
  async function from<T>(ofOneLog: boolean, read: (ports: Ports, table: Table) => Promise<T>): Promise<T> {
    for (let tries = 1; tries <= READ_TRIES; tries++) {
      const before = await sourcesNow(ofOneLog);
      if (awaited && !(await catchesUp(awaited, ofOneLog))) {
        const message = `The view ${name} does not yet include all of ${awaited.log.stream}/${awaited.log.key}`;
        throw new BatonError('view-behind', message, { status: 503 });
      }
      if (!before && awaited) continue;
      if (!before) break;
      const [live, ...successors] = before;
      const table = tableOf(live);
      const store =
        successors.length > 0
          ? overlay(runtime.store, name, [table, ...successors.map(tableOf)])
          : runtime.store;
      const result = await rereading(() => read({ ...runtime, store }, table));
      if (idsOf(await sourcesNow(ofOneLog)) === idsOf(before)) return result;
    }
    throw new ViewNotReady(`The view ${name} is being rebuilt, and its old rows are no longer current`);
  }

  return {
    async get(key) {
      const sk = checkedKey(key, 'key');
      const row = await from(!projection.key, (ports, { rows }) => readRecord(ports, { pk: rows, sk }));
      return row?.value ?? undefined;
    },
    async find(search: ViewSearch = {}): Promise<ViewPage> {
      const answers = (indexes: readonly AnyIndex[]): boolean =>
        !needsIndex(search) || indexFor(indexes, search) >= 0;
      if (!answers(projection.indexes)) throw noIndex(projection);
      return from(false, async (ports, table) => {
        if (!answers(table.indexes))
          throw new ViewNotReady(`That index of the view ${name} is still being filled`);
        return findRows(ports, table, search, projection.key ? undefined : awaited?.log.key);
      });
    },
  };
}

function idsOf(sources: Sources | undefined): string | undefined {
  return sources?.map(({ id }) => id).join();
}

function noIndex({ name, indexes }: Projection): BatonError {
  const offered = indexes.map(({ by = [], sort }) =>
    [...by.map((field) => `${field} equal`), ...(sort ? [`a range of ${sort}`] : [])].join(' with '),
  );
  const message = `No index of the view ${name} answers this. It has ${offered.join('; ') || 'none'}.`;
  return new BatonError('no-index', message);
}
