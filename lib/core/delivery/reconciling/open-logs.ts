import pMap from 'p-map';
import { listActiveLogs, listLogs } from '../../log/catalogue.ts';
import { isFinished } from '../../log/progress.ts';
import { LISTED_AFTER_MS, periodStart } from '../../log/stored.ts';
import type { Ports } from '../../ports/ports.ts';
import type { SubscriberPlan } from '../../runtime/plan.ts';
import type { Registration } from '../../runtime/registry.ts';
import { write } from '../../store/items.ts';
import { type LogId, streams } from '../../store/keys.ts';
import { putRecord } from '../../store/records.ts';
import { progressOf } from '../cursors/lag.ts';
import { type ListedLog, type Mark, markKey, type Pass } from '../stored-marks.ts';
import { CALLS_AT_ONCE } from './catch-up.ts';
import { readMarking } from './marks.ts';

const LOGS_PER_PAGE = 500;

/** A mark names this many logs at most. If more have work, it starts early enough for the indexes to list the others. */
const MOST_OPEN = 200;

/** One subscriber's pass over the logs of a stream in which it may have work. */
export interface Search {
  readonly subscriber: SubscriberPlan;
  readonly registration: Registration;
  readonly stream: string;
  /** Only the logs that were written since this time matter. Such a pass leaves no mark. */
  readonly since?: number;
  readonly logsAtOnce?: number;
  /** Returns whether the subscriber has any work in the log, even work that waits for a timer or a person. */
  visit(log: LogId): Promise<boolean>;
}

/**
 * Visits one page of logs, the newest page first, and returns the place of the next. After the last page it stores a
 * mark, so that the next pass reads only the logs that had work, or have been written since.
 */
export async function searchPage(ports: Ports, search: Search, from?: Pass): Promise<Pass | undefined> {
  const { subscriber, stream, visit, logsAtOnce: concurrency = CALLS_AT_ONCE } = search;
  const { pass, open } = from ? { pass: from, open: [] } : await beginPass(ports, search);
  const { logs, listed, active } = await nextLogs(ports, stream, pass);
  const candidates = await withoutFinished(ports, search, [...new Map([...open, ...logs])]);
  const hasWork = await pMap(candidates, ([key]) => visit({ stream, key }), { concurrency });
  const next =
    pass.next &&
    withOpen(
      pass.next,
      candidates.filter((_, index) => hasWork[index]),
    );
  if (listed !== null) return { from: pass.from, next, listed, active };
  // An older mark is still correct, so this write needs no condition.
  if (next && next.from <= ports.clock.now())
    await write(ports, [await putRecord(ports, markKey(subscriber.id, stream), next)]);
  return undefined;
}

/** Whether finishing an interrupted pass would give a later mark than the one that is stored. */
export async function isWorthFinishing(ports: Ports, search: Search, { next }: Pass): Promise<boolean> {
  const marking = await readMarking(ports, search.subscriber, search.registration, search.stream);
  return next !== undefined && next.basis === marking?.basis && next.from > (marking.mark?.from ?? 0);
}

async function beginPass(ports: Ports, search: Search): Promise<{ pass: Pass; open: readonly ListedLog[] }> {
  const { subscriber, registration, stream, since } = search;
  // An inbox log has one commit, so the catalogue gives its exact time. Other logs are listed once in a period.
  const listedSince = (time: number): number =>
    isInbox(search) ? time - LISTED_AFTER_MS : periodStart(time - LISTED_AFTER_MS);
  const next = listedSince(ports.clock.now());
  const {
    start = Infinity,
    basis = '',
    mark,
  } = (await readMarking(ports, subscriber, registration, stream)) ?? {};
  const { from = 0, open = [] } = mark ?? {};
  if (since !== undefined && listedSince(since) >= Math.max(start, from))
    return { pass: { from: listedSince(since) }, open: [] };
  return { pass: { from, next: next >= start ? { basis, from: next, open: [] } : undefined }, open };
}

/**
 * A log is in the activity index once for each period, so after a long time that index can have more entries than the
 * stream has logs. While it has more pages, the pass therefore also goes on through the older part of the catalogue,
 * and ends with whichever ends first.
 */
async function nextLogs(
  ports: Ports,
  stream: string,
  pass: Pass,
): Promise<Pick<Pass, 'listed' | 'active'> & { logs: ListedLog[] }> {
  const page = { limit: LOGS_PER_PAGE, reverse: true };
  const active =
    pass.from > 0 && pass.active !== null
      ? await listActiveLogs(ports, stream, { ...page, cursor: pass.active, since: pass.from })
      : { logs: [], cursor: null };
  const since = active.cursor === null ? pass.from : 0;
  const listed = await listLogs(ports, stream, { ...page, cursor: pass.listed, since });
  const created = listed.logs.map(({ key, createdAt }): ListedLog => [key, createdAt]);
  // Within a page the oldest log comes first, so that work is taken up in about the order in which it came.
  return {
    logs: [...active.logs, ...created].sort((a, b) => a[1] - b[1]),
    listed: listed.cursor,
    active: active.cursor,
  };
}

function isInbox({ subscriber, stream }: Search): boolean {
  return stream === streams.inbox(subscriber.id);
}

/** The progress of inbox messages can be read in batches, and shows alone that one is finished. */
async function withoutFinished(
  ports: Ports,
  search: Search,
  logs: readonly ListedLog[],
): Promise<readonly ListedLog[]> {
  if (!isInbox(search)) return logs;
  const { subscriber, stream } = search;
  const cursors = logs.map(([key]) => ({ subscriber: subscriber.id, stream, key }));
  const finished = (await progressOf(ports, subscriber, cursors)).map(isFinished);
  return logs.filter((_, index) => !finished[index]);
}

function withOpen(mark: Mark, found: readonly ListedLog[]): Mark {
  const all = [...new Map([...mark.open, ...found])].sort((a, b) => a[1] - b[1]);
  const from = Math.min(mark.from, all[MOST_OPEN]?.[1] ?? Infinity);
  return { ...mark, from, open: all.filter(([, time]) => time < from) };
}
