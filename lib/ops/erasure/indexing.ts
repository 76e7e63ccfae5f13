// The index of subjects is brought up to date by each erasure, so that a write pays nothing for it. Three kinds of list
// lead to what is new, each in order of time: the catalogue of a stream's logs, the commits that have brought a new
// subject to an old log, and a stream's blobs. An eraser can add lists of its own.

import pMap from 'p-map';
import { pastStreams, readDeployed } from '../../core/deploy/index.ts';
import type { Eraser, EraserStep } from '../../core/erasure/index.ts';
import {
  type Content,
  catalogueEntry,
  commitOf,
  contentOf,
  decodeContent,
  listLogs,
  personalBlob,
  SUBJECT_INDEX,
  SUBJECT_SHARDS,
  subjectPartition,
} from '../../core/log/index.ts';
import { distinct, type ItemKey, type Ports, required } from '../../core/ports/index.ts';
import { type Deployment, type Registration, settleMs, streamsIn } from '../../core/runtime/index.ts';
import {
  blobPrefix,
  digest,
  type LogId,
  logOfPartition,
  lookupAfter,
  newToken,
  partitions,
  putRecord,
  readRecord,
  recordsIn,
  sortable,
  streams,
  textInBlob,
  updateRecord,
  write,
} from '../../core/store/index.ts';
import { routesToRuns } from '../../features/workflows/index.ts';
import { type PersonalTypes, partsOf, peopleIn, personalTypes, senderOf } from './messages.ts';
import { indexErrors } from './quoting-errors.ts';
import { entriesOfReply, readExchange } from './reply-index.ts';
import {
  blobsPartition,
  INDEXING,
  type Indexing,
  indexingKey,
  type Mark,
  markKey,
  type Place,
  placeKey,
} from './stored.ts';

const PAGE = { logs: 200, commits: 100, blobs: 20 };
const AT_ONCE = 50;

/** Every stream that can hold a declared message, those of earlier deploys included. */
export async function personalStreams(deployment: Deployment, erasers: readonly Eraser[]): Promise<string[]> {
  const { runtime } = deployment;
  const registered = await recordsIn<Registration>(runtime, partitions.registry);
  const removed = Object.keys((await readDeployed(runtime))?.removed ?? {});
  const subscribers = [...Object.keys(runtime.wiring.subscribers), ...removed];
  const own = await Promise.all(erasers.map((eraser) => eraser.streams?.(deployment) ?? []));
  return distinct([
    ...streamsIn(runtime.wiring),
    ...(await pastStreams(runtime)),
    ...registered
      .flatMap(({ value }) => Object.keys(value.homes))
      .filter((name) => !streams.isInternal(name)),
    ...subscribers.flatMap((id) => [streams.inbox(id), streams.outbox(id)]),
    ...own.flat(),
  ]).sort();
}

/** A log that is being indexed, from the commit in `from` on, or just the commit in `only`. */
interface Unread extends LogId {
  readonly from?: string;
  readonly only?: string;
}

interface List {
  /** The value of `after` at which the entries of this time begin. */
  at(time: number): string;
  page(
    after: string | undefined,
  ): Promise<{ logs?: Unread[]; blobs?: string[]; last?: string; more: boolean }>;
}

function listsOf(
  deployment: Deployment,
  all: readonly string[],
  erasers: readonly Eraser[],
): Map<string, List> {
  const { runtime: ports } = deployment;
  const at = (time: number): string => sortable(Math.max(time, 0), 14);
  const lists = new Map<string, List>();
  for (const stream of all) {
    const prefix = `${blobPrefix(partitions.stream(stream))}/`;
    lists.set(`logs#${stream}`, {
      at,
      async page(after) {
        const { logs, cursor } = await listLogs(ports, stream, { cursor: after, limit: PAGE.logs });
        const last = logs.at(-1);
        return {
          logs: logs.map(({ key }) => ({ stream, key })),
          last: last && catalogueEntry(last, last.createdAt).sort,
          more: cursor !== null,
        };
      },
    });
    lists.set(`blobs#${stream}`, {
      at: (time) => prefix + personalBlob(time),
      async page(after) {
        const { items, more } = await ports.blobs.list(prefix, after);
        const blobs = items.slice(0, PAGE.blobs);
        return { blobs, last: blobs.at(-1), more: more || items.length > blobs.length };
      },
    });
  }
  for (let shard = 0; shard < SUBJECT_SHARDS; shard++)
    lists.set(`commits#${shard}`, {
      at,
      async page(after) {
        const { items, more } = await lookupAfter(ports, [SUBJECT_INDEX, subjectPartition(shard)], {
          after,
          limit: PAGE.logs,
        });
        const logs = items.map(({ pk, sk }) => ({
          ...required(logOfPartition(pk), `the log of ${pk}`),
          only: sk,
        }));
        return { logs, last: items.at(-1)?.sort, more };
      },
    });
  for (const eraser of erasers) {
    for (const [name, page] of Object.entries(eraser.lists?.(deployment) ?? {}))
      lists.set(name, { at, page });
    // Nothing that is stored later is needed from a scan, so its mark is never set back.
    for (const [name, page] of Object.entries(eraser.scans?.(deployment) ?? {}))
      lists.set(name, { at: () => '\uffff', page });
  }
  return lists;
}

export interface IndexState {
  readonly list: string;
  readonly reading?: {
    readonly epoch: string;
    /** Entries after this time may be incomplete, so the next pass reads them again. */
    readonly safe?: number;
    readonly after?: string;
    readonly more: boolean;
    readonly unread: readonly Unread[];
  };
}

/** Indexes one page of one list. */
export async function indexStep(
  deployment: Deployment,
  all: readonly string[],
  erasers: readonly Eraser[],
  state: IndexState | undefined,
): Promise<EraserStep<IndexState>> {
  const { runtime } = deployment;
  const types = personalTypes(deployment.app);
  const lists = listsOf(deployment, all, erasers);
  const [name, following] = [...lists.keys()].sort().filter((one) => one >= (state?.list ?? ''));
  const list = name === undefined ? undefined : lists.get(name);
  if (name === undefined || !list) return {};

  let reading = (name === state?.list && state.reading) || (await startReading(deployment, name));
  if (reading.unread.length === 0) {
    const { logs = [], blobs = [], last = reading.after, more } = await list.page(reading.after);
    if (last === reading.after) return { state: following === undefined ? undefined : { list: following } };
    await pMap(blobs, (blob) => indexBlob(runtime, types, blob), { concurrency: 4 });
    reading = { ...reading, after: last, more, unread: logs };
  }
  const rest = await pMap(reading.unread, (log) => indexCommits(deployment, types, erasers, log), {
    concurrency: AT_ONCE,
  });
  const unread = rest.flat();
  const { epoch, safe, after } = reading;
  if (unread.length === 0 && safe !== undefined && after !== undefined) {
    const [earlier = after] = [after, list.at(safe)].sort();
    const mark: Mark = { epoch, after: earlier, time: safe };
    await write(runtime, [await putRecord(runtime, markKey(name), mark)]);
  }
  if (unread.length > 0 || reading.more) return { state: { list: name, reading: { ...reading, unread } } };
  return { state: following === undefined ? undefined : { list: following } };
}

async function startReading(
  deployment: Deployment,
  list: string,
): Promise<NonNullable<IndexState['reading']>> {
  const { runtime } = deployment;
  const [indexing, mark] = await Promise.all([
    readRecord<Indexing>(runtime, indexingKey),
    readRecord<Mark>(runtime, markKey(list)),
  ]);
  const { epoch = '', settledAt = Infinity } = indexing?.value ?? {};
  const now = runtime.clock.now();
  return {
    epoch,
    safe: now < settledAt ? undefined : now - settleMs(deployment),
    after: mark?.value.epoch === epoch ? mark.value.after : undefined,
    more: true,
    unread: [],
  };
}

/** Indexes a page of a log's commits, and returns what is left of the log. */
async function indexCommits(
  deployment: Deployment,
  types: PersonalTypes,
  erasers: readonly Eraser[],
  { stream, key, from, only }: Unread,
): Promise<Unread[]> {
  const { runtime: ports } = deployment;
  const log = { stream, key };
  const { items, more } = await ports.store.query(partitions.log(log), {
    from: only ?? from,
    to: only,
    limit: PAGE.commits,
  });
  const found = new Map<string, { key: ItemKey; place: Place }>();
  function list(entries: readonly ItemKey[], place: Place): void {
    for (const entry of entries) found.set(entry.pk + entry.sk, { key: entry, place });
  }
  const add = (subjects: readonly string[], place: Place): void =>
    list(
      subjects.map((subject) => placeKey(subject, place)),
      place,
    );
  for (const item of items) {
    const content = await contentOf(ports, commitOf(log, item));
    add(subjectsIn(types, content), streams.isInternal(stream) ? { ...log, slot: item.sk } : log);
    // A message that was sent before its type declared `personal` will reach its target without being listed.
    // A command's caller is never listed there.
    for (const send of content.sends.flatMap((one) => [one, ...(one.onRefusal ? [one.onRefusal] : [])]))
      if (send.target.stream) add(send.about ? senderOf(send) : peopleIn(types, send), send.target);
    for (const eraser of erasers) list(eraser.entries?.(log, content) ?? [], log);
    const exchange = await readExchange(ports, log, content.sends);
    if (exchange) list(entriesOfReply(deployment, log, exchange), log);
  }
  await indexErrors(ports, items);
  await putAll(
    ports,
    [...found.values()].map(({ key, place }) => [key, place]),
  );
  const last = items.at(-1);
  return more && last ? [{ ...log, from: `${last.sk}.` }] : [];
}

async function indexBlob(ports: Ports, types: PersonalTypes, blob: string): Promise<void> {
  const subjects = subjectsIn(types, await contentInBlob(ports, blob));
  await putAll(
    ports,
    subjects.map((subject) => [{ pk: blobsPartition(subject), sk: digest(blob) }, blob]),
  );
}

/** A blob that has been listed may since have expired with its commit, and is then empty. */
export async function contentInBlob(ports: Ports, blob: string): Promise<Content> {
  return decodeContent(await textInBlob(ports, blob));
}

function subjectsIn(types: PersonalTypes, { events, sends }: Content): string[] {
  return distinct([...events, ...sends].flatMap(partsOf).flatMap((part) => peopleIn(types, part)));
}

async function putAll(ports: Ports, entries: readonly (readonly [ItemKey, unknown])[]): Promise<void> {
  await pMap(entries, async ([key, value]) => write(ports, [await putRecord(ports, key, value)]), {
    concurrency: 10,
  });
}

/** Has the next erasure index everything, for when logs or subjects have appeared that the marks would skip. */
export async function indexAgain(deployment: Deployment, changes: Partial<Indexing> = {}): Promise<void> {
  const { runtime } = deployment;
  const stored = await readRecord<Indexing>(runtime, indexingKey);
  const indexing: Indexing = {
    declared: '',
    settledAt: 0,
    ...stored?.value,
    ...changes,
    epoch: newToken(runtime),
  };
  await write(runtime, [await putRecord(runtime, indexingKey, indexing)]);
}

/** Indexes again if the declarations have changed, if a route to runs has gone, or if the clock has been set back behind a mark. */
export async function checkIndex(deployment: Deployment): Promise<void> {
  const { runtime, app } = deployment;
  const types = [...personalTypes(app).values()];
  const stored = (await readRecord<Indexing>(runtime, indexingKey))?.value;
  if (!stored && types.length === 0) return;
  const declared = digest(
    ...types.map(({ type, version, personal }) => `${type} ${version} ${String(personal?.subject)}`).sort(),
  );
  const now = runtime.clock.now();
  const routes = routesToRuns(app);
  if (declared !== stored?.declared || stored.routes?.some((route) => !routes.includes(route)))
    return indexAgain(deployment, {
      declared,
      routes,
      settledAt: runtime.settings.stopsBeforeDeploy ? 0 : now + settleMs(deployment),
    });
  if (routes.length > (stored.routes?.length ?? 0))
    await updateRecord<Indexing>(runtime, indexingKey, (indexing) => indexing && { ...indexing, routes });
  const marks = await recordsIn<Partial<Mark>>(runtime, INDEXING);
  if (marks.some(({ value: { epoch, time = 0 } }) => epoch === stored.epoch && time > now))
    await indexAgain(deployment);
}
