// Reads the pointers to messages that are outside the log of their run's key. `core/log/pointers.ts` writes them.
import pMap from 'p-map';
import { pointerPartition, pointerTo, unsortedList, WAIT_SHARDS, waitSort } from '../../../core/log/index.ts';
import { type Item, type ItemKey, type Range, required } from '../../../core/ports/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { digest, itemsIn, putEach, write } from '../../../core/store/index.ts';
import type { MessageType } from '../../../model/messages.ts';
import { storedAt } from '../runs/buffer.ts';
import type { Mediator } from '../runs/mediator.ts';
import type { Finding } from './index-scan.ts';
import { messagesAt, pendingFrom, runKeysOf, type Search } from './pending.ts';

/** How many pointers of a list one update sorts, and how many of those at once. */
const PAGE = 50;
const AT_ONCE = 10;

/** The times of the messages that are of interest. Both are included. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

/**
 * The writer of a message cannot run a step's `key` function, and lists no keys if it has too many. This moves such
 * pointers to the lists of their runs, so that each is read once and not by every run. Returns whether none is left.
 */
export async function sortPointers(mediator: Mediator, type: MessageType, span: Span): Promise<boolean> {
  const { runtime, workflow } = mediator;
  const isKeyed = runtime.wiring.pointers?.[type.type]?.[workflow.name] === 'any-key';
  const shards = Array(isKeyed ? WAIT_SHARDS : 1).keys();
  return (await pMap(shards, (shard) => sortShard(mediator, type, shard, span))).every(Boolean);
}

async function sortShard(mediator: Mediator, type: MessageType, shard: number, span: Span): Promise<boolean> {
  const { runtime, workflow } = mediator;
  const partition = pointerPartition({ workflow: workflow.name, type: type.type, name: unsortedList(shard) });
  let moved = 0;
  async function* untilFull(): AsyncGenerator<Item> {
    for await (const pointer of itemsIn(runtime, partition, { ...rangeOf(span), limit: PAGE })) {
      if (moved >= PAGE) return;
      yield pointer;
    }
  }
  async function count(pointer: Item): Promise<void> {
    if (await move(mediator, type, pointer)) moved++;
  }
  await pMap(untilFull(), count, { concurrency: AT_ONCE });
  return moved < PAGE;
}

/** Leaves a pointer whose commit is not there, because that commit may be about to be stored. */
async function move({ runtime, workflow }: Mediator, type: MessageType, pointer: Item): Promise<boolean> {
  const commit = commitKeyOf(pointer);
  const messages = await messagesAt(runtime, type, commit);
  if (!messages) return false;
  const pointers = messages.flatMap((message) =>
    runKeysOf(workflow, type, message).map((key) => {
      const list = { workflow: workflow.name, type: type.type, name: digest(key) };
      return pointerTo(runtime, list, commit, storedAt(message));
    }),
  );
  await putEach(runtime, pointers);
  await remove(runtime, pointer);
  return true;
}

/** The pointers in the list of one run. */
export function pointersFor(
  { runtime, workflow }: Mediator,
  { type }: MessageType,
  key: string,
  span: Span,
): AsyncIterable<Item> {
  const partition = pointerPartition({ workflow: workflow.name, type, name: digest(key) });
  return itemsIn(runtime, partition, rangeOf(span));
}

/**
 * Looks for messages that the run must wait for, and removes the pointers to those that have arrived. Unsorted pointers
 * from before `from` are left alone.
 */
export async function followPointers(search: Search, from: number): Promise<Finding> {
  const { update, type, cutoff } = search;
  return (await sortPointers(update, type, { from, to: cutoff })) ? followOwnPointers(search) : 'more';
}

/** The same for the run's own list alone. */
export async function followOwnPointers(search: Search): Promise<Finding> {
  const { update, type, cutoff } = search;
  for await (const pointer of pointersFor(update, type, update.run.key, { from: 0, to: cutoff })) {
    const found = await pendingFrom(search, commitKeyOf(pointer), cutoff, 'own');
    const awaited = found?.find((pending) => pending.state === 'awaited');
    if (awaited) return awaited;
    if (found) await remove(update.runtime, pointer);
  }
  return 'clear';
}

export function commitKeyOf({ body }: Item): ItemKey {
  return JSON.parse(required(body, 'the commit that a pointer names'));
}

function rangeOf({ from, to }: Span): Range {
  return { from: waitSort(from), to: waitSort(to + 1) };
}

async function remove(runtime: Runtime, { pk, sk }: ItemKey): Promise<void> {
  await write(runtime, [{ delete: { pk, sk } }]);
}
