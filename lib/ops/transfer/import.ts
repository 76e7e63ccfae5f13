import pMap from 'p-map';
import { putAnswered, putCorrection } from '../../core/delivery/index.ts';
import { noteKey } from '../../core/deploy/index.ts';
import { type OutboxMessage, postInQueue, postToInbox } from '../../core/log/index.ts';
import { groupBy, type ItemKey, type Ports, required, sum } from '../../core/ports/index.ts';
import { type Claimed, claimIndexes, claimKey, idConflict } from '../../core/publish/index.ts';
import { type Deployment, type Runtime, subscriberOf } from '../../core/runtime/index.ts';
import { partitions, putRecord, recordOf, write } from '../../core/store/index.ts';
import { importReader } from '../../features/shares/index.ts';
import {
  checkedName,
  endOf,
  extendOrder,
  findTopic,
  isPast,
  logsOf,
  orderedUpTo,
  putTopic,
  readTopic,
  type TopicRecord,
  topicLimits,
} from '../../features/topics/index.ts';
import { putEndedRun } from '../../features/workflows/index.ts';
import { BatonError } from '../../model/errors.ts';
import { withoutQuotes } from './erased.ts';
import { importExpired, importExpiredCommand } from './expired.ts';
import { appendHistory, logOf } from './history.ts';
import type { Line, LineOf } from './lines.ts';
import { putImported } from './stored.ts';

const AT_ONCE = 50;

export interface Imported {
  /** `imported` counts the events that this request stored, and `known` those that were there already. */
  readonly imported: number;
  readonly known: number;
}

/** Stores lines of an export. Every write is conditional, so sending lines again changes nothing. */
export async function importLines(deployment: Deployment, lines: readonly Line[]): Promise<Imported> {
  const { runtime } = deployment;
  const ofKind = <Kind extends Line['kind']>(kind: Kind): LineOf<Kind>[] =>
    lines.filter((line): line is LineOf<Kind> => line.kind === kind);
  const each = <T, R>(all: Iterable<T>, store: (one: T) => Promise<R>): Promise<R[]> =>
    pMap(all, store, { concurrency: AT_ONCE });

  const byLog = groupBy(ofKind('event'), (event) => partitions.log(logOf(event)));

  await each(notesFor(lines), async (key) => write(runtime, [await putRecord(runtime, key, undefined)]));
  await each(ofKind('reader'), (line) => importReader(runtime, line));
  await each(ofKind('topic'), (line) => importTopic(runtime, line));
  await each(ofKind('expired'), (line) => importExpired(runtime, line));
  await each(ofKind('expired-command'), (line) => importExpiredCommand(runtime, line));
  await each(ofKind('correction'), async ({ kind: _kind, subscriber, log, ...correction }) =>
    write(runtime, [await putCorrection(runtime, { ...log, subscriber }, correction, { isImported: true })]),
  );
  const counts = await each(byLog, (events) => appendHistory(runtime, events));
  const answered = await withoutQuotes(deployment, ofKind('answered'));
  await each([...answered, ...ofKind('delayed')], (line) => importInboxMessage(runtime, line));
  await each(ofKind('id'), (line) => importId(runtime, line));
  await each(ofKind('mail'), async (line) => write(runtime, [await putImported(runtime, line)]));
  await each(ofKind('ended-run'), async ({ kind: _kind, ...run }) =>
    write(runtime, [await putEndedRun(runtime, run)]),
  );
  await each(new Set(ofKind('order').map(({ topic }) => topic)), (topic) =>
    importOrder(runtime, topic, ofKind('order')),
  );
  const imported = sum(counts);
  return { imported, known: ofKind('event').length - imported };
}

/** A later export or deploy would not otherwise look for these, because no incident and no progress leads to them. */
function notesFor(lines: readonly Line[]): ItemKey[] {
  const keys = lines.flatMap((line) => {
    if (line.kind === 'correction') return noteKey('corrections', line.subscriber);
    return line.kind === 'mail' || line.kind === 'ended-run' ? noteKey('runs', line.workflow) : [];
  });
  return groupBy(keys, ({ sk }) => sk).map(([first]) => first);
}

async function importTopic(ports: Ports, { name, partitions, schema, keep }: LineOf<'topic'>): Promise<void> {
  const stored = await findTopic(ports, checkedName(name, 'topic'));
  const allowed = stored?.partitions ?? Math.min(partitions, topicLimits.partitions);
  if (partitions !== allowed) {
    const message = `Topic ${name} has ${partitions} partitions in the file, and ${allowed} here`;
    throw new BatonError('topic-conflict', message, { status: 409 });
  }
  if (!stored) await putTopic(ports, { name, partitions, keep, schema: schema as TopicRecord['schema'] });
}

/** An answered command is stored together with progress that has passed it, so the command never runs again. */
async function importInboxMessage(runtime: Runtime, line: LineOf<'answered' | 'delayed'>): Promise<void> {
  const send = line.send as unknown as OutboxMessage;
  if (line.kind === 'delayed' && !subscriberOf(runtime.wiring, send.to)) {
    const message = `A delayed ${send.type} is for ${send.to}, which this app does not have`;
    throw new BatonError('unknown-subscriber', message, { status: 409 });
  }
  const backdated = { ...runtime, clock: { ...runtime.clock, now: () => Date.parse(line.time) } };
  const isQueued = line.kind === 'delayed' && send.rank !== undefined;
  const writes = isQueued
    ? await postInQueue(backdated, line.key, send)
    : [await postToInbox(backdated, line.key, send)];
  if (line.kind === 'answered') writes.push(await putAnswered(runtime, send.to, line.key, line.reply));
  await write(runtime, writes);
}

/**
 * If the app had traffic during its export, the order may name events that the export lacks. Those lines are skipped.
 */
async function importOrder(ports: Ports, name: string, lines: readonly LineOf<'order'>[]): Promise<void> {
  const ends = await Promise.all(logsOf(await readTopic(ports, name)).map((log) => endOf(ports, log)));
  const known = lines
    .filter(({ topic, positions }) => topic === name && positions.length === ends.length)
    .map(({ positions }) => positions)
    .filter((positions) => !isPast(positions, ends));
  await extendOrder(ports, name, await orderedUpTo(ports, name), known);
}

async function importId(ports: Ports, claim: LineOf<'id'>): Promise<void> {
  const [place] = claim.places;
  // A request that arrived during the export may have its id in the file without its events. The id is dropped, so that
  // the request does not count as a repeat when it is sent again.
  if (claim.scope === 'request' && place && (await endOf(ports, place)) < place.sequence) return;
  const claimed: Claimed = { fingerprint: claim.fingerprint, places: claim.places };
  const put = await putRecord(ports, claimKey(claim), claimed, { expect: 0, indexes: claimIndexes(claim) });
  const [conflict] = await write(ports, [put]);
  const stored = conflict && (await recordOf<Claimed>(ports, required(conflict.existing, 'a claim')));
  if (stored && stored.value.fingerprint !== claim.fingerprint) throw idConflict(claim);
}
