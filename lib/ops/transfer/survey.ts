import type { Cursor, Delivery } from '../../core/delivery/index.ts';
import { unfinishedOn } from '../../core/deploy/index.ts';
import { type Job, jobKey, STAGED_JOB } from '../../core/jobs/index.ts';
import { readHead } from '../../core/log/index.ts';
import { STORE_REQUEST } from '../../core/publish/index.ts';
import {
  type Deployment,
  isRebuildable,
  type Runtime,
  readRegistration,
  type SubscriberPlan,
} from '../../core/runtime/index.ts';
import { itemsIn, type LogId, listRecords, recordOf, streams } from '../../core/store/index.ts';
import type { ReplayParams } from '../../features/processors/index.ts';
import { TICK } from '../../features/schedules/index.ts';
import {
  describeSubscription,
  describeTopic,
  SUBSCRIPTIONS,
  type Subscription,
  type TopicRecord,
  topicPartitions,
} from '../../features/topics/index.ts';
import { IN_FLIGHT, type Run } from '../../features/workflows/index.ts';
import { eachLog, type LeftBehind, type Part, type Section, type Sections } from './parts.ts';
import { exportedStreams } from './sections.ts';

/**
 * A refused export names this many pieces of work at most, and shortens their keys, because the list must fit in a
 * cursor.
 */
export const NAMED = { pieces: 8, keyCharacters: 60 };

/** Counts the messages in every log, and finds all the work that would not continue after an import. */
export async function surveySections({ runtime }: Deployment): Promise<Sections> {
  const registered = await Promise.all(
    surveyed(runtime).map(async (subscriber) => ({
      subscriber,
      registration: await readRegistration(runtime, subscriber),
    })),
  );
  async function survey(log: LogId): Promise<Omit<Part, 'bookmark'>> {
    // The count comes first, so that a message that is added after the cursors are read shows in the recount.
    const messages = await countMessages(runtime, log);
    const found = registered
      .filter(({ subscriber }) => Object.hasOwn(subscriber.homes, log.stream))
      .map(async ({ subscriber, registration }) =>
        (await unfinishedOn(runtime, subscriber, log, registration)).flatMap(({ cursor, delivery }) =>
          leftInCursor(cursor, delivery, registration.paused),
        ),
      );
    return { messages, leftBehind: (await Promise.all(found)).flat() };
  }
  return {
    ...(await logSections(runtime, survey)),
    '2 subscriptions': eachRecord(runtime, SUBSCRIPTIONS, leftInSubscription),
    '2 reply queues': eachRecord(runtime, topicPartitions.temporary, leftInReplyQueue),
    '2 replays': eachRecord(runtime, jobKey('').pk, leftInJob),
    '2 requests': eachRecord(runtime, jobKey(STAGED_JOB).pk, leftInJob),
    '2 runs': () => runParts(runtime),
  };
}

/** Counts the messages again. Logs only grow, so an equal count proves that no log has changed. */
export function recountSections({ runtime }: Deployment): Promise<Sections> {
  return logSections(runtime, async (log) => ({ messages: await countMessages(runtime, log) }));
}

/** The subscribers whose unfinished work matters. Views are left out, because an import fills them again. */
function surveyed({ wiring }: Runtime): SubscriberPlan[] {
  return Object.values(wiring.subscribers).filter((subscriber) => !isRebuildable(subscriber));
}

async function logSections(runtime: Runtime, visit: Parameters<typeof eachLog>[2]): Promise<Sections> {
  const followed = surveyed(runtime).flatMap(({ homes }) => Object.keys(homes));
  const names = [...(await exportedStreams(runtime)), ...followed];
  return Object.fromEntries(names.map((stream) => [`1 ${stream}`, eachLog(runtime, stream, visit)]));
}

/**
 * Ticks are not counted, since a schedule cannot be stopped for an export. The messages that ticks cause are counted.
 */
async function countMessages(runtime: Runtime, log: LogId): Promise<number> {
  const isTick = surveyed(runtime).some(
    ({ id, on }) => log.stream === streams.inbox(id) && on.includes(TICK),
  );
  const head = isTick ? undefined : await readHead(runtime, log);
  return head ? head.sequence + head.sent : 0;
}

function quoted(key: string): string {
  return JSON.stringify(key.length > NAMED.keyCharacters ? `${key.slice(0, NAMED.keyCharacters)}…` : key);
}

function leftInCursor({ id, progress }: Cursor, { envelope, entry }: Delivery, paused = false): LeftBehind[] {
  const { incident, error, resumed } = progress.deliveryState;
  // A delayed message is part of the export, and the importing app's schedules make their own ticks.
  if (!incident && !error && !resumed && (entry.notBefore !== undefined || entry.type === TICK)) return [];
  const reason = incident
    ? `incident ${incident} is open`
    : error
      ? 'it has failed, and is to be tried again'
      : paused && 'the subscriber is paused';
  const what = `${id.subscriber} has not handled ${envelope.type} for key ${quoted(envelope.key)}`;
  return [{ description: reason ? `${what}: ${reason}` : what, underWay: !reason }];
}

/** One part for each record of a partition. `describe` says what work the record would leave behind, if any. */
function eachRecord<T>(
  runtime: Runtime,
  pk: string,
  describe: (value: T, runtime: Runtime) => Promise<string | undefined> | string | undefined,
): Section {
  return async function* ({ listed }) {
    for await (const item of itemsIn(runtime, pk, { after: listed })) {
      const description = await describe((await recordOf<T>(runtime, item)).value, runtime);
      yield { leftBehind: description ? [{ description }] : [], bookmark: { listed: item.sk } };
    }
  };
}

async function leftInSubscription(subscription: Subscription, runtime: Runtime): Promise<string | undefined> {
  const { name, lag } = await describeSubscription(runtime, subscription);
  return lag > 0 ? `subscription ${name} has not acknowledged ${lag} of its events` : undefined;
}

async function leftInReplyQueue(queue: TopicRecord, runtime: Runtime): Promise<string | undefined> {
  const isOpen = (queue.expiresAt ?? 0) > runtime.clock.now();
  const hasReplies = isOpen && (await describeTopic(runtime, queue)).size > 0;
  return hasReplies ? `reply queue ${queue.name} is open, and holds replies` : undefined;
}

function leftInJob({ id, kind, status, params }: Job<ReplayParams>): string | undefined {
  if (status !== 'running') return undefined;
  if (kind === STORE_REQUEST) return `job ${id} is taking a large request to its logs`;
  return kind === 'replay' && !params.dryRun ? `job ${id} is replaying ${params.subscriber}` : undefined;
}

async function* runParts(runtime: Runtime): AsyncGenerator<Part> {
  const { records } = await listRecords<Run>(runtime, IN_FLIGHT, { limit: NAMED.pieces + 1 });
  const leftBehind = records.map(({ value: { workflow, key, status } }) => ({
    description: `run ${quoted(key)} of workflow ${workflow} has not ended: its status is ${status}`,
    underWay: status === 'running',
  }));
  yield { leftBehind, bookmark: {} };
}
