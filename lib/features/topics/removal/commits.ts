import pMap from 'p-map';
import {
  catalogueEntry,
  commitAt,
  commitOf,
  contentOf,
  nextCommit,
  readHead,
} from '../../../core/log/index.ts';
import type { Item, Ports } from '../../../core/ports/index.ts';
import { isStub, removalWithBlob, stubOf } from '../../../core/retention/index.ts';
import { blobRemoval, itemsIn, type LogId, partitions, write } from '../../../core/store/index.ts';
import { logsOf, type TopicShape } from '../stored.ts';
import { forgetEvent } from './claims.ts';

/** A step stops once it has removed this many events and commits. */
const REMOVALS_PER_STEP = 1000;

/** Earlier releases named a commit's blob after its content alone. */
const NAMED_AFTER_CONTENT = /\/[0-9a-f]{32}$/;

/** The stub that stands for a partition's events up to `sequence`. It keeps the log in the catalogue. */
export function topicStub(ports: Ports, log: LogId, sequence: number, time: number, first?: Item): Item {
  const indexes = [first?.indexes?.[0] ?? catalogueEntry(log, time)];
  return stubOf(ports, log, { time, events: sequence, indexes });
}

/**
 * Removes a partition's commits from its start: up to the sequence `upTo`, or else all of them. Each commit is removed
 * after the claims that it leads to, so an interrupted step can be repeated. Returns false if there is more to remove.
 */
export async function removeCommits(
  ports: Ports,
  topic: TopicShape,
  log: LogId,
  upTo?: number,
): Promise<boolean> {
  const time = upTo === undefined ? undefined : await prepareTrim(ports, log, upTo);
  let removed = 0;
  for await (const item of itemsIn(ports, partitions.log(log), { limit: 100 })) {
    const commit = commitOf(log, item);
    if (upTo !== undefined && commit.after >= upTo) break;
    if (isStub(commit) && commit.sequence === upTo) continue;
    if (removed >= REMOVALS_PER_STEP) return false;
    const { events } = await contentOf(ports, commit);
    await pMap(events, (entry) => forgetEvent(ports, log, entry), { concurrency: 16 });
    // An event's id makes its commit's content unique.
    const mayShare = events.every(({ id }) => id === undefined);
    const own = mayShare && (await isBlobShared(ports, topic, item)) ? { ...item, blob: undefined } : item;
    const stub =
      upTo !== undefined &&
      time !== undefined &&
      commit.number === 1 &&
      topicStub(ports, log, upTo, time, item);
    await write(ports, stub ? [{ put: stub }, ...blobRemoval(ports, own)] : removalWithBlob(ports, own));
    removed += events.length + 1;
  }
  return true;
}

/**
 * Writers continue from a log's last commit, so if that commit will be removed, an empty one is added after it. A
 * conflict means that a writer has added one. Returns the time of the last event that will be removed.
 */
async function prepareTrim(ports: Ports, log: LogId, upTo: number): Promise<number | undefined> {
  const head = await readHead(ports, log);
  if (head && head.after < upTo) await write(ports, [nextCommit(ports, log, head, { events: 0, sends: 0 })]);
  return (await commitAt(ports, log, upTo))?.time;
}

async function isBlobShared(ports: Ports, topic: TopicShape, { pk, sk, blob }: Item): Promise<boolean> {
  if (!blob || !NAMED_AFTER_CONTENT.test(blob)) return false;
  for (const log of logsOf(topic))
    for await (const other of itemsIn(ports, partitions.log(log)))
      if (other.blob === blob && (other.pk !== pk || other.sk !== sk)) return true;
  return false;
}
