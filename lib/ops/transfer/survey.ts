import type { Cursor, Delivery } from '../../core/delivery/index.ts';
import { unfinishedOn } from '../../core/deploy/index.ts';
import { type Job, jobKey } from '../../core/jobs/index.ts';
import { readHead } from '../../core/log/index.ts';
import { distinct } from '../../core/ports/index.ts';
import { STORE_REQUEST } from '../../core/publish/index.ts';
import {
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
import { exportedStreams } from './sections.ts';
import { type Bookmark, byName, eachLog, type LeftBehind, type Part, type Section } from './walk.ts';

/** A failed export names this many pieces of work at most, with so much of each key. They must fit in a cursor. */
export const NAMED = { pieces: 8, keyCharacters: 60 };

/** Counts the messages in every log, and finds all that an import would not go on with. */
export async function surveySections(runtime: Runtime): Promise<Section[]> {
  const followers = await Promise.all(
    workers(runtime).map(async (subscriber) => ({
      subscriber,
      registration: await readRegistration(runtime, subscriber),
    })),
  );
  async function survey(log: LogId): Promise<Omit<Part, 'bookmark'>> {
    // Counted first, so that whatever is added after the look at the cursors shows in the second count.
    const messages = await messagesIn(runtime, log);
    const found = followers
      .filter(({ subscriber }) => Object.hasOwn(subscriber.homes, log.stream))
      .map(async ({ subscriber, registration }) =>
        (await unfinishedOn(runtime, subscriber, log, registration)).flatMap(({ cursor, delivery }) =>
          leftIn(cursor, delivery, registration.paused),
        ),
      );
    return { messages, leftBehind: (await Promise.all(found)).flat() };
  }
  return byName([
    ...(await logSections(runtime, survey)),
    { name: '2 subscriptions', read: (from) => subscriptionParts(runtime, from) },
    { name: '2 reply queues', read: (from) => replyQueueParts(runtime, from) },
    { name: '2 replays', read: (from) => jobParts(runtime, from) },
    { name: '2 runs', read: () => runParts(runtime) },
  ]);
}

/** Counts the messages again. Logs only grow, so an equal count proves that none has changed. */
export async function recountSections(runtime: Runtime): Promise<Section[]> {
  return byName(await logSections(runtime, async (log) => ({ messages: await messagesIn(runtime, log) })));
}

/** Views are left out, because an import fills them again. */
function workers({ wiring }: Runtime): SubscriberPlan[] {
  return Object.values(wiring.subscribers).filter((subscriber) => !isRebuildable(subscriber));
}

async function logSections(runtime: Runtime, visit: Parameters<typeof eachLog>[2]): Promise<Section[]> {
  const followed = workers(runtime).flatMap(({ homes }) => Object.keys(homes));
  return distinct([...(await exportedStreams(runtime)), ...followed]).map((stream) => ({
    name: `1 ${stream}`,
    read: eachLog(runtime, stream, visit),
  }));
}

/** Ticks do not count, since a schedule cannot be stopped for an export. What they bring about does. */
async function messagesIn(runtime: Runtime, log: LogId): Promise<number> {
  const isTick = workers(runtime).some(({ id, on }) => log.stream === streams.inbox(id) && on.includes(TICK));
  const head = isTick ? undefined : await readHead(runtime, log);
  return head ? head.sequence + head.sent : 0;
}

function quoted(key: string): string {
  return JSON.stringify(key.length > NAMED.keyCharacters ? `${key.slice(0, NAMED.keyCharacters)}…` : key);
}

function leftIn({ id, progress }: Cursor, { envelope, entry }: Delivery, paused = false): LeftBehind[] {
  const { incident, error, resumed } = progress.deliveryState;
  // A delayed message travels, and the target's schedules make their own ticks.
  if (!incident && !error && !resumed && (entry.notBefore !== undefined || entry.type === TICK)) return [];
  const reason = incident
    ? `incident ${incident} is open`
    : error
      ? 'it has failed, and is to be tried again'
      : paused && 'the subscriber is paused';
  const what = `${id.subscriber} has not handled ${envelope.type} for key ${quoted(envelope.key)}`;
  return [{ description: reason ? `${what}: ${reason}` : what, underWay: !reason }];
}

/** One part for each record of a partition. */
async function* recordParts<T>(
  runtime: Runtime,
  pk: string,
  { listed }: Bookmark,
  describe: (value: T) => Promise<string | undefined> | string | undefined,
): AsyncGenerator<Part> {
  for await (const item of itemsIn(runtime, pk, { after: listed })) {
    const description = await describe((await recordOf<T>(runtime, item)).value);
    yield { leftBehind: description ? [{ description }] : [], bookmark: { listed: item.sk } };
  }
}

function subscriptionParts(runtime: Runtime, from: Bookmark): AsyncIterable<Part> {
  return recordParts<Subscription>(runtime, SUBSCRIPTIONS, from, async (subscription) => {
    const { name, lag } = await describeSubscription(runtime, subscription);
    return lag > 0 ? `subscription ${name} has not acknowledged ${lag} of its events` : undefined;
  });
}

function replyQueueParts(runtime: Runtime, from: Bookmark): AsyncIterable<Part> {
  return recordParts<TopicRecord>(runtime, topicPartitions.temporary, from, async (queue) => {
    const isOpen = (queue.expiresAt ?? 0) > runtime.clock.now();
    return isOpen && (await describeTopic(runtime, queue)).size > 0
      ? `reply queue ${queue.name} is open, and holds replies`
      : undefined;
  });
}

function jobParts(runtime: Runtime, from: Bookmark): AsyncIterable<Part> {
  return recordParts<Job<ReplayParams>>(runtime, jobKey('').pk, from, ({ id, kind, status, params }) => {
    if (status !== 'running') return undefined;
    if (kind === STORE_REQUEST) return `job ${id} is taking a large request to its logs`;
    return kind === 'replay' && !params.dryRun ? `job ${id} is replaying ${params.subscriber}` : undefined;
  });
}

async function* runParts(runtime: Runtime): AsyncGenerator<Part> {
  const { records } = await listRecords<Run>(runtime, IN_FLIGHT, { limit: NAMED.pieces + 1 });
  const leftBehind = records.map(({ value: { workflow, key, status } }) => ({
    description: `run ${quoted(key)} of workflow ${workflow} has not ended: its status is ${status}`,
    underWay: status === 'running',
  }));
  yield { leftBehind, bookmark: {} };
}
