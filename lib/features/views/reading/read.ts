import { checkedKey } from '../../../core/contracts/index.ts';
import { ignoredAtEnd, progressKeyOf, progressOf, sharedProgressKey } from '../../../core/delivery/index.ts';
import { awaitLastCommit, type CursorId } from '../../../core/log/index.ts';
import type { Ports } from '../../../core/ports/index.ts';
import type { OnRead, Runtime } from '../../../core/runtime/index.ts';
import { type LogId, partitions, poll, readRecord, rereading } from '../../../core/store/index.ts';
import type { Caller } from '../../../model/auth.ts';
import { BatonError, brand } from '../../../model/errors.ts';
import type { Projection, ViewPage, ViewReader, ViewSearch } from '../../../model/views/index.ts';
import { checkSearch } from '../../../model/views/search-check.ts';
import { generationsToRead, knownGenerations, type LiveAndNewer, subscriberOfView } from '../generations.ts';
import { type Table, tableOf } from '../stored.ts';
import { ignoredIn } from './ignored.ts';
import { ViewNotReady } from './not-ready.ts';
import { overlay } from './overlay.ts';
import { findRows, indexFor, NO_INDEX } from './search.ts';

const READ_TRIES = 5;

/** Lets a caller read its own write: the read waits until the view includes everything that this log holds now. */
export interface Freshness {
  readonly log: LogId;
  readonly seconds: number;
}

/** Reads what is stored of a view. It refuses to give rows that have stopped following the logs. */
export function viewReader(runtime: Runtime, projection: Projection, fresh?: Freshness): ViewReader<unknown> {
  const { name } = projection;
  const subscriber = subscriberOfView(runtime, name);
  const awaited = fresh && Object.hasOwn(subscriber.homes, fresh.log.stream) ? fresh : undefined;

  /** Returns undefined while the view gets no events because its code has changed. */
  async function generationsNow(ofOneLog: boolean): Promise<LiveAndNewer | undefined> {
    const generations = await knownGenerations(runtime, subscriber.id);
    if (!generations.some(({ status }) => status === 'live'))
      throw new ViewNotReady(`The view ${name} is still being filled`);
    // Until the deploy has given new code a generation, that code postpones every event.
    const isDeploying = generations[0]?.fingerprint !== subscriber.fingerprint;
    return isDeploying && !ofOneLog ? undefined : generationsToRead(generations, subscriber);
  }

  async function awaitFresh({ log, seconds }: Freshness, ofOneLog: boolean): Promise<void> {
    const main = { ...log, subscriber: subscriber.id };
    const cursorsNow = async (): Promise<CursorId[]> =>
      ((await generationsNow(ofOneLog)) ?? []).map(({ id }) => ({ ...main, branch: id }));
    await awaitLastCommit(runtime, log);
    const { known, remember } = ignoredIn(runtime, subscriber, log, 'includes');
    const ignored = await ignoredAtEnd(runtime, subscriber, log, known);
    remember(ignored);
    const watched = (await cursorsNow()).map((cursor) => progressKeyOf(subscriber, cursor).pk);
    if (subscriber.sharedProgress) watched.push(sharedProgressKey(subscriber.sharedProgress.owner, log).pk);
    const outcome = await poll(runtime, [partitions.registry, ...watched], seconds, async () => {
      const all = await progressOf(runtime, subscriber, await cursorsNow());
      if (all.some(({ position }) => position >= ignored.after)) return true;
      return all.at(-1)?.deliveryState.state === 'parked' ? false : undefined;
    });
    if (outcome) return;
    const why = outcome === false ? ', because an incident holds that log' : '';
    const message = `The view ${name} does not yet include all of ${log.stream}/${log.key}${why}`;
    throw new BatonError('view-behind', message, { status: 503 });
  }

  /** A generation that is replaced during a read may be half deleted, so that read is made again. */
  async function reading<T>(ofOneLog: boolean, read: (ports: Ports, table: Table) => Promise<T>): Promise<T> {
    for (let tries = 1; tries <= READ_TRIES; tries++) {
      const before = await generationsNow(ofOneLog);
      if (awaited) await awaitFresh(awaited, ofOneLog);
      if (!before && awaited) continue;
      if (!before) break;
      const table = tableOf(subscriber.id, before[0]);
      const newer = before.slice(1).map((generation) => tableOf(subscriber.id, generation));
      const store = overlay(runtime.store, name, [table, ...newer]);
      const result = await rereading(() => read({ ...runtime, store }, table));
      if (idsOf(await generationsNow(ofOneLog)) === idsOf(before)) return result;
    }
    throw new ViewNotReady(`The view ${name} is being rebuilt, and its old rows are no longer current`);
  }

  return {
    async get(key) {
      const sk = checkedKey(key, 'key');
      const row = await reading(!projection.key, (ports, { rows }) => readRecord(ports, { pk: rows, sk }));
      return row?.value ?? undefined;
    },
    async find(search: ViewSearch = {}): Promise<ViewPage> {
      checkSearch(search);
      if (indexFor(projection.indexes, search) === NO_INDEX) throw noIndex(projection);
      return reading(false, async (ports, table) => {
        if (indexFor(table.indexes, search) === NO_INDEX)
          throw new ViewNotReady(`That index of the view ${name} is still being filled`);
        return findRows(ports, table, search, projection.key ? undefined : awaited?.log.key);
      });
    },
  };
}

/**
 * The reader for app code that may be answering a signed-in caller. A search ignores a filter that is undefined, so
 * `{ tenant: caller.tenant }` would give every tenant's rows to a caller who has none. For a caller, it throws instead.
 */
export function readerFor(caller: Caller | undefined, reader: ViewReader<unknown>): ViewReader<unknown> {
  if (!caller) return reader;
  return {
    ...reader,
    async find(search) {
      const [field] = Object.entries(search?.where ?? {}).find(([, filter]) => filter === undefined) ?? [];
      if (field === undefined) return reader.find(search);
      const message = `where.${field}: is undefined in a search for a caller. To match any value, leave the field out.`;
      throw brand(new Error(message), 'loggable');
    },
  };
}

/** The same reader, which tells `onRead` of each row. The row of one log is named by that log. */
export function reporting(
  projection: Projection,
  reader: ViewReader<unknown>,
  onRead?: OnRead,
): ViewReader<unknown> {
  if (!onRead) return reader;
  const report = (key: string, value: unknown): void =>
    onRead(
      projection.key ? { view: projection.name, key } : { stream: projection.on[0]?.stream ?? '', key },
      value,
    );
  return {
    async get(key) {
      const value = await reader.get(key);
      report(String(key), value);
      return value;
    },
    async find(search) {
      const page = await reader.find(search);
      for (const { key, value } of page.items) report(key, value);
      return page;
    },
  };
}

function idsOf(generations: LiveAndNewer | undefined): string | undefined {
  return generations?.map(({ id }) => id).join();
}

function noIndex({ name, indexes }: Projection): BatonError {
  const offered = indexes.map(({ by = [], sort }) =>
    [...(by.length > 0 ? [`by ${by.join(' and ')}`] : []), ...(sort ? [`sorted on ${sort}`] : [])].join(', '),
  );
  const message = `No index of the view ${name} answers this, so add one to its \`indexes\`. It has: ${offered.join('; ') || 'none'}.`;
  return new BatonError('no-index', message);
}
