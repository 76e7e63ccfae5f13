import { LRUCache } from 'lru-cache';
import { WAIT_INDEX, waitPartition, waitSort } from '../../../core/log/index.ts';
import { chunks, getOrCreate, type IndexHit, type Wakeup } from '../../../core/ports/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { type LogId, putRecord, readRecord, write } from '../../../core/store/index.ts';
import { type Pending, pendingFrom, pendingIn, type Search } from './pending.ts';
import { type ScanProgress, scanProgressKey } from './stored.ts';

/** How many entries of a shard one update reads, and how many of those it follows at once. */
const PAGE = 250;
const AT_ONCE = 10;

/** If a shard has more stopped logs than this, a deadline waits for them without checking whose messages they hold. */
const MAX_STOPPED = 50;

/**
 * `clear`: nothing is on its way to the run. `more`: the scan continues in the next update. Otherwise the run must
 * wait, and the wake-ups prod the cursors that it waits for.
 */
export type Finding = 'clear' | 'more' | { readonly wakeups: readonly Wakeup[] };

/** Looks in one shard of the index for messages that the run must wait for. The index must be complete up to `until`. */
export async function scanShard(search: Search, shard: number, until: number): Promise<Finding> {
  const { runtime, workflow, now } = search.update;
  const key = scanProgressKey(workflow.name, search.type.type, shard);
  const stored = await readRecord<ScanProgress>(runtime, key);
  const progress: ScanProgress = structuredClone(stored?.value) ?? { clearUntil: 0, stopped: [] };
  // The clock was set back, so new messages may have times that the scan has already passed.
  if (progress.clearUntil > now) Object.assign(progress, { clearUntil: 0, scan: undefined });
  const before = JSON.stringify(progress);
  const finding = (await checkStopped(search, progress)) ?? (await scan(search, progress, shard, until));
  if (JSON.stringify(progress) !== before) {
    // A conflict is ignored: another run has stored its own progress, which is just as valid.
    await write(runtime, [await putRecord(runtime, key, progress, { expect: stored?.revision ?? 0 })]);
  }
  return finding;
}

async function checkStopped(search: Search, progress: ScanProgress): Promise<Finding | undefined> {
  const passed = progress.scan?.until ?? progress.clearUntil;
  for (const log of progress.stopped) {
    const pending = await pendingIn(search, log, passed);
    if (pending?.state === 'awaited') return pending;
    if (!pending) progress.stopped = progress.stopped.filter((other) => other !== log);
  }
  return undefined;
}

/** A commit gets its time before it is written, so a slow write enters the index up to this far behind an earlier scan. */
export function overlapOf({ settings }: Runtime): number {
  return 5000 + 4 * (settings.indexLagMs ?? 0);
}

async function scan(search: Search, progress: ScanProgress, shard: number, until: number): Promise<Finding> {
  if (progress.clearUntil > search.inLogsAt) return 'clear';
  const { runtime } = search.update;
  const pass = progress.scan ?? { until, after: waitSort(progress.clearUntil - overlapOf(runtime)) };
  const range = { from: `${pass.after}!`, to: waitSort(pass.until + 1), limit: PAGE };
  const { items, more } = await runtime.store.lookup(WAIT_INDEX, waitPartition(shard), range);
  if (items.length === 0 && !progress.scan) return 'clear';
  progress.scan = pass;
  for (const hits of chunks(items, AT_ONCE)) {
    const found = (await Promise.all(hits.map((hit) => follow(search, hit, pass.until)))).flat();
    const awaited = found.filter((pending) => pending.state === 'awaited');
    const stopped = withStopped(progress.stopped, found);
    if (awaited.length > 0 || stopped.length > MAX_STOPPED)
      return { wakeups: awaited.flatMap(({ wakeups }) => wakeups) };
    progress.stopped = stopped;
    pass.after = hits.at(-1)?.sort ?? pass.after;
  }
  if (more) return 'more';
  progress.clearUntil = pass.until;
  progress.scan = undefined;
  return pass.until >= until ? 'clear' : 'more';
}

const arrivedInProcess = new WeakMap<Runtime, LRUCache<string, true>>();

/** Scans overlap, so the process remembers the commits whose messages have all arrived. */
async function follow(search: Search, hit: IndexHit, until: number): Promise<Pending[]> {
  const { runtime, workflow } = search.update;
  const arrived = getOrCreate(arrivedInProcess, runtime, () => new LRUCache({ max: 50_000 }));
  const name = `${workflow.name} ${search.type.type} ${hit.sort}`;
  if (arrived.has(name)) return [];
  const found = (await pendingFrom(search, hit, until, 'any')) ?? [];
  if (found.length === 0) arrived.set(name, true);
  return found;
}

function withStopped(known: readonly LogId[], found: readonly Pending[]): LogId[] {
  const logs = [...known, ...found.flatMap((pending) => (pending.state === 'stopped' ? pending.log : []))];
  return [...new Map(logs.map((log) => [`${log.stream}#${log.key}`, log])).values()];
}
