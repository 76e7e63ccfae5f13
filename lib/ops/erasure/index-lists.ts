// Three kinds of list lead to what the index of subjects lacks, each in order of time: the catalogue of a stream's logs,
// the commits that have brought a new subject to an old log, and a stream's blobs. An eraser can add lists of its own.

import pMap from 'p-map';
import { CALLS_AT_ONCE } from '../../core/delivery/index.ts';
import { pastStreams, readDeployed } from '../../core/deploy/index.ts';
import type { Eraser } from '../../core/erasure/index.ts';
import {
  catalogueEntry,
  listLogs,
  personalBlob,
  SUBJECT_INDEX,
  SUBJECT_SHARDS,
  subjectPartition,
} from '../../core/log/index.ts';
import { distinct, type Item, required } from '../../core/ports/index.ts';
import { type Deployment, type Registration, streamsIn } from '../../core/runtime/index.ts';
import {
  blobPrefix,
  type LogId,
  logOfPartition,
  lookupAfter,
  partitions,
  recordsIn,
  sortable,
  streams,
} from '../../core/store/index.ts';
import { indexErrorInItem } from './quoting-errors.ts';

const PAGE = { logs: 200, blobs: 20 };
const SCANNED = 'end';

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
export interface Unread extends LogId {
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

export function listsOf(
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
  for (const eraser of erasers)
    for (const [name, page] of Object.entries(eraser.lists?.(deployment) ?? {}))
      lists.set(name, { at, page });
  return lists.set('items', allItems(deployment, erasers));
}

/** Scans the store for what was stored while nothing listed it. Nothing later is needed, so its mark is never set back. */
function allItems(deployment: Deployment, erasers: readonly Eraser[]): List {
  async function index(item: Item): Promise<void> {
    await indexErrorInItem(deployment.runtime, item);
    for (const eraser of erasers) await eraser.indexItem?.(deployment, item);
  }

  return {
    at: () => '\uffff',
    async page(after) {
      if (after === SCANNED) return { last: SCANNED, more: false };
      const { items, more } = await deployment.runtime.store.scan(after ? JSON.parse(after) : undefined);
      await pMap(items, index, { concurrency: CALLS_AT_ONCE });
      const { pk, sk } = items.at(-1) ?? {};
      return { last: more ? JSON.stringify({ pk, sk }) : SCANNED, more };
    },
  };
}
