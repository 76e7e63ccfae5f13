import pMap from 'p-map';
import { CALLS_AT_ONCE, progressItemKey } from '../../../core/delivery/index.ts';
import { type Finding, isFirstVisit, type SubjectLog } from '../../../core/erasure/index.ts';
import { byOwnersOrder, hasPassed, progressInItem } from '../../../core/log/index.ts';
import type { Item, ItemKey, Wakeup, Write } from '../../../core/ports/index.ts';
import {
  CONFLICT,
  deletionOf,
  type LogId,
  newToken,
  putRecord,
  recordOf,
  rereading,
  retryOnConflict,
  tryWrite,
  write,
} from '../../../core/store/index.ts';
import { isRemoteStream } from '../../../model/share.ts';
import { indexEntries } from '../indexes.ts';
import { postponedKey, sourcesKey, type Trace } from '../stored.ts';
import { rowKeys } from '../writing/rows-draft.ts';
import {
  changesWhenErased,
  evolveTraced,
  isLong,
  logOfSource,
  openFor,
  readSources,
  sourceName,
  spill,
  type TracedRow,
  traceIn,
  withFirstRevision,
} from '../writing/trace.ts';
import { formerKeys } from './personal-keys.ts';
import {
  announcerOf,
  correctionsOn,
  dropNotice,
  folding,
  isSame,
  type Refold,
  type Reheard,
  rehear,
  reheard,
} from './refold.ts';

/** A row is folded within one step of the job, and must then win against live traffic. Past this size it could do neither. */
const MOST_SOURCES = 1000;

/** The row has too many sources to be folded alone, so the view must be rebuilt. */
export const TOO_WIDE = Symbol('too wide');

type Outcome = Finding[] | typeof TOO_WIDE;

/** How an erasure concerns a row: events `stay` in it, have `left` it, or have joined it up to this sequence of a log. */
type Concern = 'stay' | 'left' | { readonly log: LogId; readonly joined: number };

/** Folds the rows again that the subject's events of one log went to, or go to now. */
export async function eraseCrossKeyRows(refold: Refold, { log, messages }: SubjectLog): Promise<Outcome> {
  const { erasure, projection, table } = refold;
  const [corrections, notedKeys] = await Promise.all([correctionsOn(refold, log), formerKeys(refold, log)]);
  const concerns = new Map<string, Concern>();
  const afterwards = new Map<number, string[] | undefined>();
  for (const heard of messages.flatMap((message) => reheard(refold, message, corrections) ?? [])) {
    const { sequence } = heard.envelope;
    const keys = keysOf(refold, heard);
    const noted = await notedKeys.of(sequence);
    const former = noted ?? keys;
    for (const key of keys)
      concerns.set(key, former.includes(key) ? (concerns.get(key) ?? 'stay') : { log, joined: sequence });
    for (const key of former)
      if (!keys.includes(key) && typeof concerns.get(key) !== 'object') concerns.set(key, 'left');
    if (!noted || erasure.dryRun) continue;
    const mayMoveAgain = changesWhenErased(projection, heard, keys, (event) => rowKeys(projection, event));
    if (!mayMoveAgain) afterwards.set(sequence, undefined);
    else if (!isSame(former, keys)) afterwards.set(sequence, keys);
  }
  const found: Finding[] = [];
  for (const [sk, concern] of concerns) {
    const row = { pk: table.rows, sk };
    if (typeof concern === 'string' && !isFirstVisit(erasure, `${concern} ${row.pk} ${sk}`)) continue;
    const outcome = await eraseRow(refold, row, concern, log);
    if (outcome === TOO_WIDE) return outcome;
    found.push(...outcome);
  }
  // The former keys are forgotten last, so that a crash leaves the way to their rows.
  await notedKeys.replace(afterwards);
  return found;
}

/** An event whose `key` fails holds its cursor, and is in no row. If it is in one, folding that row fails. */
function keysOf({ projection }: Refold, { envelope }: Reheard): string[] {
  try {
    return rowKeys(projection, openFor(projection, envelope));
  } catch {
    return [];
  }
}

function eraseRow(refold: Refold, row: ItemKey, concern: Concern, log: LogId): Promise<Outcome> {
  const { runtime, erasure, projection, plan } = refold;
  const read = new Map<string, { until: number; events: Reheard[] }>();

  /** After a lost race only the newer events are read. */
  async function eventsOf([source, until]: [string, number]): Promise<Reheard[]> {
    const from = logOfSource(source);
    // A cursor that merges the parts of another app's log passes its events out of the log's order.
    const cursor = { ...from, subscriber: refold.plan.id, branch: refold.generation.id };
    const progress = isRemoteStream(from.stream)
      ? progressInItem(await runtime.store.get(progressItemKey(cursor)))
      : undefined;
    const known = (!progress && read.get(source)) || { until: 0, events: [] };
    for await (const heard of rehear(refold, from, known.until, until)) {
      if (progress?.parts && !hasPassed(progress, heard.envelope.sequence)) continue;
      const keys = folding(refold, heard, () => rowKeys(projection, openFor(projection, heard.envelope)));
      if (keys.includes(row.sk)) known.events.push(heard);
    }
    read.set(source, { until, events: known.events });
    return known.events;
  }

  return retryOnConflict(async () => {
    const { item, before } = await rereading(async () => {
      const item = await runtime.store.get(row);
      return { item, before: item && (await recordOf(runtime, item)).value };
    });
    if (item) await dropNotice(refold, item);
    const trace = traceIn(item);
    const joins = typeof concern === 'object' ? concern : undefined;
    if (joins ? erasure.dryRun : !item || (concern === 'stay' && !trace.personal)) return [];
    if (!joins) await erasure.notes.addRead({ view: projection.name, key: row.sk });
    if (!joins && (trace.lists ?? 0) > MOST_SOURCES) return TOO_WIDE;
    const sources = await readSources(runtime, row, trace);
    // The row that all erased people end up in only grows, unless the log's order forbids adding to its end.
    const onlyGrows = joins !== undefined && !sources.has(sourceName(log));
    if (onlyGrows) sources.clear();
    if (joins) sources.set(sourceName(log), Math.max(joins.joined, sources.get(sourceName(log)) ?? 0));
    if (sources.size > MOST_SOURCES) return TOO_WIDE;
    const events = (await pMap(sources, eventsOf, { concurrency: CALLS_AT_ONCE })).flat();
    const start = onlyGrows ? { value: before, trace } : { value: null, trace: { logs: {} } };
    const folded = fold(refold, row.sk, start, events);
    const isGone = !onlyGrows && events.length === 0;
    // The row's key may be the erased value, so it is not named.
    const where = `${projection.name}, from ${log.stream}/${log.key}`;
    const data = events.some(({ isOfOthers }) => isOfOthers) ? undefined : before;
    const losesData = isGone || (!onlyGrows && !isSame(before, folded.value));
    const found = losesData ? [{ place: 'rows', where, data }] : [];
    const isSettled = found.length === 0 && !joins && folded.trace.personal === trace.personal;
    if (erasure.dryRun || isSettled) return found;
    const logs = joins ? { ...trace.logs, [sourceName(log)]: sources.get(sourceName(log)) ?? 0 } : trace.logs;
    const next = { value: folded.value, trace: { ...trace, logs, personal: folded.trace.personal } };
    const writes = isGone && item ? removal(refold, item) : await replacement(refold, row, item, next);
    const carrier = postponedKey(plan.id, newToken(runtime));
    const notices = await notice(refold, carrier, announcerOf(refold)(row.sk, before, next.value));
    if (!(await tryWrite(runtime, [...writes, ...notices]))) return CONFLICT;
    // The stream has the notice by now, and on AWS the item would keep its hashes for some days.
    if (notices.length > 0) await write(runtime, [{ delete: carrier }]);
    return found;
  });
}

/** There is no order between logs, so their events are taken by time. */
function fold(refold: Refold, key: string, start: TracedRow, events: readonly Reheard[]): TracedRow {
  const timeOf = ({ envelope }: Reheard): number => Date.parse(envelope.time);
  let { value, trace }: TracedRow = start;
  for (const heard of events.toSorted((a, b) => timeOf(a) - timeOf(b) || byOwnersOrder(a.place, b.place))) {
    const last: Trace = { logs: {}, personal: trace.personal || heard.isEarly || undefined };
    ({ value, trace } = folding(refold, heard, () =>
      evolveTraced(refold.projection, { value, trace: last }, heard, key),
    ));
  }
  return { value, trace };
}

/** A few lists of sources go with the row. They hold only the names of logs, so any others can wait for a rebuild. */
function removal({ runtime }: Refold, item: Item): Write[] {
  const length = Math.min(traceIn(item).lists ?? 0, 50);
  return [
    ...deletionOf(runtime, item).map((one) => ('delete' in one ? { ...one, expect: item.revision } : one)),
    ...Array.from({ length }, (_, index) => ({ delete: sourcesKey(item, index + 1) })),
  ];
}

async function replacement(
  { runtime, table }: Refold,
  row: ItemKey,
  item: Item | undefined,
  { value, trace }: TracedRow,
): Promise<Write[]> {
  const spilled = isLong(trace) ? await spill(runtime, row, trace) : undefined;
  const put = await putRecord(runtime, row, value, {
    expect: item?.revision ?? 0,
    body: JSON.stringify(spilled?.trace ?? trace),
    indexes: indexEntries(table.indexes, row.pk, row.sk, value),
  });
  return [withFirstRevision(runtime, put), ...(spilled ? [spilled.write] : [])];
}

/** A deleted row cannot carry the message for its watchers, so an item that expires at once carries it. */
async function notice({ runtime }: Refold, carrier: ItemKey, wakeups: readonly Wakeup[]): Promise<Write[]> {
  if (wakeups.length === 0) return [];
  const options = { wakeups, expires: Math.floor(runtime.clock.now() / 1000) };
  return [await putRecord(runtime, carrier, undefined, options)];
}
