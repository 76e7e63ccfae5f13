import { readHead } from '../../core/log/index.ts';
import type { ItemKey, Ports } from '../../core/ports/index.ts';
import { digest, type LogId, readRecord, updateRecord } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { TopicSchema } from '../../model/topics/topic.ts';

/** Appends delayed events and replies to topics, and removes reply queues. */
export const TOPICS_FUNCTION = 'platform.topics';

/** The counts keep a publication, and a subscription with all its positions, within one transaction. */
export const topicLimits = {
  partitions: 64,
  topicsPerEvent: 20,
  topicsPerSubscription: 16,
  partitionsPerSubscription: 64,
  schemaBytes: 100_000,
  /** The validator compares each item of a list with every other. */
  uniqueItems: 2000,
  /** For checking one event against a schema. */
  checkSeconds: 1,
} as const;

export const topicPartitions = { lasting: 'topic#all', temporary: 'topic#temporary' } as const;

/** No name that a user chooses starts like this. */
export const REPLY_QUEUE_PREFIX = '_reply-';

export const NAME = /^[A-Za-z0-9][\w.-]{0,99}$/;
export const NAME_RULE =
  'must be up to 100 letters, digits, dots, hyphens and underscores, from a letter or digit';

export interface TopicRecord {
  readonly name: string;
  readonly partitions: number;
  readonly schema?: TopicSchema;
  /** Set if the app's code declares it: the id of that file, and whether outside callers may publish. */
  readonly declared?: { readonly id: string; readonly open: boolean };
  readonly createdAt: number;
  /** Set for a reply queue. */
  readonly expiresAt?: number;
}

/** All that it takes to find a topic's logs. */
export type TopicShape = Pick<TopicRecord, 'name' | 'partitions'>;

export function checkedName(name: string, path: string): string {
  if (NAME.test(name)) return name;
  throw new BatonError('invalid-name', `${path}: ${NAME_RULE}`);
}

export function topicKey(name: string): ItemKey {
  return { pk: topicPartitions[name.startsWith(REPLY_QUEUE_PREFIX) ? 'temporary' : 'lasting'], sk: name };
}

export function topicStream(name: string): string {
  return `topic:${name}`;
}

export function topicOfStream(stream: string): string | undefined {
  return stream.startsWith('topic:') ? stream.slice('topic:'.length) : undefined;
}

/** Each partition is a log. */
export function logsOf({ name, partitions }: TopicShape): LogId[] {
  return Array.from({ length: partitions }, (_, number) => ({
    stream: topicStream(name),
    key: String(number),
  }));
}

export function logForKey({ name, partitions }: TopicShape, key: string): LogId {
  const number = partitions === 1 ? 0 : Number.parseInt(digest(key).slice(0, 8), 16) % partitions;
  return { stream: topicStream(name), key: String(number) };
}

export async function endOf(ports: Ports, log: LogId): Promise<number> {
  return (await readHead(ports, log))?.sequence ?? 0;
}

export async function findTopic(ports: Ports, name: string): Promise<TopicRecord | undefined> {
  if (!/^[\w.-]{1,100}$/.test(name)) return undefined;
  const topic = (await readRecord<TopicRecord>(ports, topicKey(name)))?.value;
  return (topic?.expiresAt ?? Infinity) > ports.clock.now() ? topic : undefined;
}

export async function readTopic(ports: Ports, name: string, path = 'topic'): Promise<TopicRecord> {
  const topic = await findTopic(ports, name);
  if (topic) return topic;
  const what = name.startsWith(REPLY_QUEUE_PREFIX) ? 'reply queue' : 'topic';
  const message = `${path}: there is no ${what} ${JSON.stringify(name.slice(0, 200))}`;
  throw new BatonError('unknown-topic', message, { status: 404 });
}

/** What is left out stays as it is. A schema is removed by `null`. */
export interface TopicSettings extends Pick<TopicRecord, 'name' | 'declared'> {
  readonly partitions?: number;
  readonly schema?: TopicSchema | null;
}

/** Why a topic that exists cannot take these settings. */
export function objectionTo(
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

/** Makes a topic, or replaces its schema. */
export async function putTopic(ports: Ports, settings: TopicSettings): Promise<TopicRecord> {
  const { name, declared } = settings;
  const topic = await updateRecord<TopicRecord>(ports, topicKey(name), (stored) => {
    const objection = stored && objectionTo(stored, settings);
    if (objection) throw new BatonError('topic-conflict', objection, { status: 409 });
    const { partitions = settings.partitions ?? 1, createdAt = ports.clock.now() } = stored ?? {};
    const schema = settings.schema === null ? undefined : (settings.schema ?? stored?.schema);
    const next = { name, partitions, schema, declared, createdAt };
    return JSON.stringify(next) === JSON.stringify(stored) ? undefined : next;
  });
  return topic as TopicRecord;
}
