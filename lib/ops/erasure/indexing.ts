// The index of subjects is brought up to date by each erasure, so that a write pays nothing for it.

import pMap from 'p-map';
import type { Eraser, EraserStep } from '../../core/erasure/index.ts';
import { type Content, commitOf, contentOf, decodeContent } from '../../core/log/index.ts';
import { distinct, type ItemKey, type Ports } from '../../core/ports/index.ts';
import { type Deployment, settleMs } from '../../core/runtime/index.ts';
import {
  digest,
  partitions,
  putRecord,
  readRecord,
  streams,
  textInBlob,
  write,
} from '../../core/store/index.ts';
import { listsOf, type Unread } from './index-lists.ts';
import { type PersonalTypes, partsOf, peopleIn, personalTypes, senderOf } from './messages.ts';
import { indexErrors } from './quoting-errors.ts';
import { entriesOfReply, exchangeIn } from './reply-index.ts';
import {
  blobsPartition,
  type Indexing,
  indexingKey,
  type Mark,
  markKey,
  type Place,
  placeKey,
} from './stored.ts';

const COMMITS_PER_PAGE = 100;
const AT_ONCE = 50;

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
    limit: COMMITS_PER_PAGE,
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
    const commit = commitOf(log, item);
    const content = await contentOf(ports, commit);
    add(subjectsIn(types, content), streams.isInternal(stream) ? { ...log, slot: item.sk } : log);
    // A message that was sent before its type declared `personal` will reach its target without being listed.
    // A command's caller is never listed there.
    for (const send of content.sends.flatMap((one) => [one, ...(one.onRefusal ? [one.onRefusal] : [])]))
      if (send.target.stream) add(send.about ? senderOf(send) : peopleIn(types, send), send.target);
    for (const eraser of erasers) list(eraser.entries?.(log, content) ?? [], log);
    const exchange = await exchangeIn(ports, commit, content);
    if (exchange) list(entriesOfReply(deployment, exchange), log);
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
