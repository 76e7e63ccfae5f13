import { LRUCache } from 'lru-cache';
import { WAIT_INDEX, waitPartition, waitSort } from '../../core/log/index.ts';
import type { IndexHit, Wakeup } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { type LogId, putRecord, readRecord, write } from '../../core/store/index.ts';
import { type Pending, pendingFrom, pendingIn, type Search } from './pending.ts';
import { keyIn } from './run.ts';

/** The entries that one turn reads of a shard, and how many of them it follows at once. */
const PAGE = 250;
const AT_ONCE = 10;

/** With more stopped logs than this in a shard, a deadline waits for them without asking whose messages they hold. */
const MAX_STOPPED = 50;

/** What a workflow's runs have found out about one shard of the index, for one type. They share it, and so the work. */
interface Mark {
  /** Every message that was acknowledged before this time has reached its run, or is in a `stopped` log. */
  clearUntil: number;
  stopped: LogId[];
  /** A scan that is under way, and the last entry that it has passed. */
  scan?: { readonly until: number; after: string };
}

/** `more`: the scan goes on in the next turn. */
export type Finding = 'clear' | 'more' | { readonly wakeups: readonly Wakeup[] };

/** Looks in one shard of the index for messages that the run must wait for. The index must be complete up to `until`. */
export async function scanShard(search: Search, shard: number, until: number): Promise<Finding> {
  const { runtime, workflow, now } = search.turn;
  const key = keyIn({ workflow: workflow.name, id: 'deadlines' }, search.type.type, shard);
  const stored = await readRecord<Mark>(runtime, key);
  const mark: Mark = structuredClone(stored?.value) ?? { clearUntil: 0, stopped: [] };
  // The clock was set back, so new messages may have times that the mark has passed.
  if (mark.clearUntil > now) Object.assign(mark, { clearUntil: 0, scan: undefined });
  const before = JSON.stringify(mark);
  const finding = (await checkStopped(search, mark)) ?? (await scan(search, mark, shard, until));
  if (JSON.stringify(mark) !== before) {
    // A conflict means that another run has stored what it found, which is as true.
    await write(runtime, [await putRecord(runtime, key, mark, { expect: stored?.revision ?? 0 })]);
  }
  return finding;
}

async function checkStopped(search: Search, mark: Mark): Promise<Finding | undefined> {
  const passed = mark.scan?.until ?? mark.clearUntil;
  for (const log of mark.stopped) {
    const pending = await pendingIn(search, log, passed);
    if (pending?.state === 'awaited') return pending;
    if (!pending) mark.stopped = mark.stopped.filter((other) => other !== log);
  }
  return undefined;
}

async function scan(search: Search, mark: Mark, shard: number, until: number): Promise<Finding> {
  if (mark.clearUntil > search.inLogsAt) return 'clear';
  const { store, settings } = search.turn.runtime;
  // A commit gets its time before it is written, so a slow write enters the index behind an earlier scan.
  const overlap = 5000 + 4 * (settings.indexLagMs ?? 0);
  const pass = mark.scan ?? { until, after: waitSort(mark.clearUntil - overlap) };
  const range = { from: `${pass.after}!`, to: waitSort(pass.until + 1), limit: PAGE };
  const { items, more } = await store.lookup(WAIT_INDEX, waitPartition(shard), range);
  if (items.length === 0 && !mark.scan) return 'clear';
  mark.scan = pass;
  for (let start = 0; start < items.length; start += AT_ONCE) {
    const hits = items.slice(start, start + AT_ONCE);
    const found = (await Promise.all(hits.map((hit) => follow(search, hit, pass.until)))).flat();
    const awaited = found.filter((pending) => pending.state === 'awaited');
    const stopped = withStopped(mark.stopped, found);
    if (awaited.length > 0 || stopped.length > MAX_STOPPED)
      return { wakeups: awaited.flatMap(({ wakeups }) => wakeups) };
    mark.stopped = stopped;
    pass.after = (hits.at(-1) as IndexHit).sort;
  }
  if (more) return 'more';
  mark.clearUntil = pass.until;
  mark.scan = undefined;
  return pass.until >= until ? 'clear' : 'more';
}

const arrivedInProcess = new WeakMap<Runtime, LRUCache<string, true>>();

/** Scans overlap, so the process remembers the commits whose messages have all arrived. */
async function follow(search: Search, hit: IndexHit, until: number): Promise<Pending[]> {
  const { runtime, workflow } = search.turn;
  const arrived = arrivedInProcess.get(runtime) ?? new LRUCache<string, true>({ max: 50_000 });
  arrivedInProcess.set(runtime, arrived);
  const name = `${workflow.name} ${search.type.type} ${hit.sort}`;
  if (arrived.has(name)) return [];
  const found = await pendingFrom(search, hit, until);
  if (found.length === 0) arrived.set(name, true);
  return found;
}

function withStopped(known: readonly LogId[], found: readonly Pending[]): LogId[] {
  const logs = [...known, ...found.flatMap((pending) => (pending.state === 'stopped' ? pending.log : []))];
  return [...new Map(logs.map((log) => [`${log.stream}#${log.key}`, log])).values()];
}
