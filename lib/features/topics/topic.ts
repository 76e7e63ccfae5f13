import { readHead } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import { required, sum } from '../../core/ports/index.ts';
import { startExpiry } from '../../core/retention/index.ts';
import { type LogId, readRecord, readValue, updateRecord } from '../../core/store/index.ts';
import { BatonError, notFound } from '../../model/errors.ts';
import type { Keep } from '../../model/keep.ts';
import type { TopicSchema } from '../../model/topics/topic.ts';
import {
  type DeletedTopic,
  deletedTopicKey,
  logsOf,
  REPLY_QUEUE_PREFIX,
  type TopicRecord,
  topicKey,
} from './stored.ts';

/** The limits on counts let a publication, or a subscription with all its positions, fit in one transaction. */
export const topicLimits = {
  partitions: 64,
  topicsPerEvent: 20,
  topicsPerSubscription: 16,
  partitionsPerSubscription: 64,
  schemaBytes: 100_000,
  /** The validator compares each item of a list with every other. */
  uniqueItems: 2000,
  /** The longest that checking one event against a schema may take. */
  checkSeconds: 1,
} as const;

/** This long after a topic's record has changed, no request or invocation that read the earlier one is still running. */
export const GRACE_MS = 120_000;

export async function endOf(ports: Ports, log: LogId): Promise<number> {
  return (await readHead(ports, log))?.sequence ?? 0;
}

export async function findTopic(ports: Ports, name: string): Promise<TopicRecord | undefined> {
  if (!/^[\w.-]{1,100}$/.test(name)) return undefined;
  const topic = await readValue<TopicRecord>(ports, topicKey(name));
  return (topic?.expiresAt ?? Infinity) > ports.clock.now() ? topic : undefined;
}

export async function readTopic(ports: Ports, name: string, path = 'topic'): Promise<TopicRecord> {
  const topic = await findTopic(ports, name);
  if (topic) return topic;
  throw unknownTopic(name, path);
}

export function unknownTopic(name: string, path = 'topic'): BatonError {
  const what = name.startsWith(REPLY_QUEUE_PREFIX) ? 'reply queue' : 'topic';
  const message = `${path}: there is no ${what} ${JSON.stringify(name.slice(0, 200))}`;
  return notFound('unknown-topic', message);
}

/** A setting that is left out keeps its value. `null` removes the schema, or keeps the events for good. */
export interface TopicSettings extends Pick<TopicRecord, 'name' | 'declared'> {
  readonly partitions?: number;
  readonly schema?: TopicSchema | null;
  readonly keep?: Keep | null;
}

/** Says why an existing topic cannot take these settings, if it cannot. */
export function settingsConflict(
  stored: TopicRecord,
  { partitions, declared }: TopicSettings,
): string | undefined {
  if (stored.declared && !declared)
    return `topic: ${stored.name} is declared in the app's code. Change it there.`;
  if (declared && !declared.open && !stored.declared)
    return `name: ${stored.name} was made at run time, and may have publishers. Declare it \`open: true\`, or rename it.`;
  if (partitions !== undefined && partitions !== stored.partitions)
    return `partitions: ${stored.name} has ${stored.partitions}, and another number would break the order of its keys`;
  return undefined;
}

/** Says why a topic that does not exist cannot be made yet, if it cannot. */
export async function deletionConflict(ports: Ports, name: string): Promise<string | undefined> {
  const deleted = await readRecord<DeletedTopic>(ports, deletedTopicKey(name));
  return (
    deleted &&
    `topic: ${name} was deleted. It can be made again when job ${deleted.value.job} has removed its events.`
  );
}

/** Makes a topic, or replaces its settings. */
export async function putTopic(ports: Ports, settings: TopicSettings): Promise<TopicRecord> {
  const { name, declared } = settings;
  const updated = await updateRecord<TopicRecord>(ports, topicKey(name), async (stored) => {
    const conflict = stored ? settingsConflict(stored, settings) : await deletionConflict(ports, name);
    if (conflict) throw new BatonError('topic-conflict', conflict, { status: 409 });
    const { partitions = settings.partitions ?? 1, createdAt = ports.clock.now() } = stored ?? {};
    const schema = settings.schema === null ? undefined : (settings.schema ?? stored?.schema);
    const keep = settings.keep === null ? undefined : (settings.keep ?? stored?.keep);
    const next = { name, partitions, schema, declared, createdAt, keep, expired: stored?.expired };
    return JSON.stringify(next) === JSON.stringify(stored) ? undefined : next;
  });
  const topic = required(updated, `the topic ${name}`);
  if (topic.keep) await startExpiry(ports);
  return topic;
}

/** A topic as the API shows it. */
export interface TopicSummary extends Pick<TopicRecord, 'name' | 'partitions' | 'schema' | 'keep'> {
  /** Whether the app's code declares the topic. */
  readonly declared: boolean;
  /** How many events the topic holds. */
  readonly size: number;
}

export async function describeTopic(ports: Ports, topic: TopicRecord): Promise<TopicSummary> {
  const { name, schema, keep, declared, expired = [] } = topic;
  const ends = await Promise.all(logsOf(topic).map((log) => endOf(ports, log)));
  return {
    name,
    partitions: topic.partitions,
    schema,
    keep,
    declared: declared !== undefined,
    size: sum(ends) - sum(expired),
  };
}
