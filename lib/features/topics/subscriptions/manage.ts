import pMap from 'p-map';
import { resumeJob } from '../../../core/delivery/index.ts';
import { putJob } from '../../../core/jobs/index.ts';
import type { CursorId, DeliveryState } from '../../../core/log/index.ts';
import type { Write } from '../../../core/ports/index.ts';
import { distinct, sum } from '../../../core/ports/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import {
  CONFLICT,
  putRecord,
  readRecord,
  retryOnConflict,
  tryWrite,
  valuesIn,
} from '../../../core/store/index.ts';
import type { EventFormat } from '../../../http/formats.ts';
import { BatonError, isBatonError } from '../../../model/errors.ts';
import { exponential, type RetryPolicy } from '../../../model/retry.ts';
import { checkedName } from '../names.ts';
import { checkWebhookUrl } from '../push/address-guard.ts';
import { authorizationAfter, withSecret } from '../push/credentials.ts';
import { newSecret } from '../push/signature.ts';
import { type Start, subscriptionStart } from '../reading/positions.ts';
import {
  pusherKeys,
  SUBSCRIPTIONS,
  type Subscription,
  subscriberIdOf,
  subscriptionKey,
  type TopicShape,
} from '../stored.ts';
import { readTopic, topicLimits } from '../topic.ts';
import { clearCursor, type Mover, moveCursor, placeCursor } from './move.ts';
import {
  cursorsOf,
  loadTopicCursor,
  MAX_PUSH_SECONDS,
  readSubscription,
  unknownSubscription,
} from './subscription.ts';

const conflict = (message: string): BatonError =>
  new BatonError('subscription-conflict', message, { status: 409 });

export interface SubscriptionSettings {
  readonly topics: readonly string[];
  readonly url?: string;
  /** Null removes the header. If it is left out, the header stays. */
  readonly authorization?: string | null;
  readonly format?: EventFormat;
  readonly ordered?: boolean;
  /** Where the subscription starts in the topics that it does not follow yet. */
  readonly from?: Start;
  readonly ackSeconds?: number;
  readonly retry?: RetryPolicy;
}

/** Makes a subscription or replaces its settings. It keeps its positions, its secrets and its pause. A new webhook's secret is returned. */
export async function putSubscription(
  runtime: Runtime,
  name: string,
  settings: SubscriptionSettings,
  by: string,
): Promise<{ subscription: Subscription; secret?: string }> {
  const key = subscriptionKey(checkedName(name, 'name'));
  // Incidents are listed by name alone, so a subscription cannot share its name with a subscriber.
  if (Object.hasOwn(runtime.wiring.subscribers, name))
    throw conflict(`name: ${name} is a subscriber of the app`);
  const { url, format, ackSeconds = url ? 15 : 30, retry = exponential() } = settings;
  // A pull subscription starts at the beginning, as a read does. A webhook starts now, as a processor does, because its
  // calls cannot be undone.
  const { from = url ? { last: 0 } : 'beginning' } = settings;
  if (url !== undefined) checkPush(runtime, url, ackSeconds);
  else if (format)
    throw new BatonError('invalid-request', 'format: is only for a webhook, which needs a `url`');
  const topics = await shapesOf(runtime, settings.topics);
  return retryOnConflict(async () => {
    const { value: old, revision = 0 } = (await readRecord<Subscription>(runtime, key)) ?? {};
    const paused = old?.paused ?? false;
    const ordered = settings.ordered ?? old?.ordered ?? true;
    const createdAt = old?.createdAt ?? runtime.clock.now();
    const wanted = { ...old, name, topics, url, format, ordered, ackSeconds, retry, paused, createdAt };
    if (old) assertSameKind(old, wanted);
    const sealedAuthorization = await authorizationAfter(runtime, name, old, settings);
    const secret = url && !old ? newSecret() : undefined;
    const subscription = {
      ...(secret ? await withSecret(runtime, wanted, secret) : wanted),
      sealedAuthorization,
    };
    const joined = { ...subscription, topics: without(topics, old?.topics ?? []) };
    const left = { ...subscription, topics: without(old?.topics ?? [], topics) };
    const writes = [
      await putRecord(runtime, key, subscription, { expect: revision }),
      ...(await joining(runtime, joined, from)),
      ...leaving(left),
    ];
    if (!(await tryWrite(runtime, writes))) return CONFLICT;
    await clearCursors(runtime, left, { by, reason: 'The subscription left this topic' });
    return { subscription, secret };
  });
}

function checkPush({ settings }: Runtime, url: string, ackSeconds: number): void {
  checkWebhookUrl(url, settings);
  if (ackSeconds <= MAX_PUSH_SECONDS) return;
  throw new BatonError('invalid-request', `ackSeconds: is past a webhook's limit of ${MAX_PUSH_SECONDS}`);
}

async function shapesOf(runtime: Runtime, names: readonly string[]): Promise<TopicShape[]> {
  const topics = await Promise.all(
    distinct(names).map((name) => readTopic(runtime, checkedName(name, 'topics'), 'topics')),
  );
  const total = sum(topics.map(({ partitions }) => partitions));
  if (total <= topicLimits.partitionsPerSubscription)
    return topics.map(({ name, partitions }) => ({ name, partitions }));
  const message = `topics: ${total} partitions in all is past the limit of ${topicLimits.partitionsPerSubscription}`;
  throw new BatonError('too-many-partitions', message);
}

function without(topics: readonly TopicShape[], others: readonly TopicShape[]): TopicShape[] {
  return topics.filter(({ name }) => !others.some((other) => other.name === name));
}

function assertSameKind(old: Subscription, next: Subscription): void {
  const field = !old.url !== !next.url ? 'url' : old.ordered !== next.ordered && 'ordered';
  if (!field) return;
  const kind = `${old.ordered ? 'an ordered' : 'an unordered'} ${old.url ? 'push' : 'pull'} subscription`;
  throw conflict(`${field}: ${old.name} is ${kind}. Delete it, or use another name.`);
}

/** A webhook's new cursor wakes itself, to deliver what was written before the relay knew of the subscription. */
function atStart({ url }: Subscription): DeliveryState {
  return url ? { state: 'more' } : {};
}

async function startOf(
  runtime: Runtime,
  { topics }: Subscription,
  start: Start,
  path: string,
): Promise<number[]> {
  const records = await Promise.all(topics.map(({ name }) => readTopic(runtime, name, 'topics')));
  return subscriptionStart(runtime, records, start, path);
}

async function joining(runtime: Runtime, subscription: Subscription, from: Start): Promise<Write[]> {
  if (subscription.topics.length === 0) return [];
  const cursors = cursorsOf(subscription);
  const positions = await startOf(runtime, subscription, from, 'from');
  return Promise.all([
    ...cursors.map(async (id, index) =>
      placeCursor(runtime, await loadTopicCursor(runtime, id), positions[index] ?? 0, atStart(subscription)),
    ),
    ...pusherKeys(subscription).map((key) => putRecord(runtime, key, undefined)),
  ]);
}

function leaving(subscription: Subscription): Write[] {
  return pusherKeys(subscription).map((key) => ({ delete: key }));
}

async function clearCursors(runtime: Runtime, subscription: Subscription, mover: Mover): Promise<void> {
  await pMap(cursorsOf(subscription), (id) => clearCursor(runtime, id, mover), { concurrency: 16 });
}

/** Changes a subscription, or deletes it if `next` returns `undefined`. The writes of `also` join the transaction. */
function change<Next extends Subscription | undefined>(
  runtime: Runtime,
  name: string,
  next: (old: Subscription) => Next | Promise<Next>,
  also: (old: Subscription) => Write[] | Promise<Write[]> = () => [],
): Promise<Next> {
  return retryOnConflict<Next>(async () => {
    const stored = await readRecord<Subscription>(runtime, subscriptionKey(checkedName(name, 'name')));
    if (!stored) throw unknownSubscription(name);
    const { key, value: old, revision: expect } = stored;
    const value = await next(old);
    const own = value ? await putRecord(runtime, key, value, { expect }) : { delete: key, expect };
    return (await tryWrite(runtime, [own, ...(await also(old))])) ? value : CONFLICT;
  });
}

/**
 * Lists a webhook under its topics again. A restored table can hold half of a transaction, and so lack such an entry
 * although the subscription still follows the topic.
 */
export async function restorePusher(runtime: Runtime, subscription: Subscription): Promise<void> {
  if ((await runtime.store.getMany(pusherKeys(subscription))).every(Boolean)) return;
  const entries = (old: Subscription): Promise<Write[]> =>
    Promise.all(pusherKeys(old).map((key) => putRecord(runtime, key, undefined)));
  await change(runtime, subscription.name, (old) => old, entries);
}

export function pauseSubscription(runtime: Runtime, name: string): Promise<Subscription> {
  return change(runtime, name, (old) => ({ ...old, paused: true }));
}

export function resumeSubscription(runtime: Runtime, name: string, by: string): Promise<Subscription> {
  const job = resumeJob(runtime, subscriberIdOf(name), by);
  const startJob = async ({ url, paused }: Subscription): Promise<Write[]> =>
    url && paused ? [await putJob(runtime, job, 0)] : [];
  return change(runtime, name, (old) => ({ ...old, paused: false }), startJob);
}

export async function rotateSecret(runtime: Runtime, name: string): Promise<string> {
  const secret = newSecret();
  await change(runtime, name, (old) => {
    if (old.url) return withSecret(runtime, old, secret);
    throw new BatonError('not-push', `${name} is pulled, and has no secret`, { status: 409 });
  });
  return secret;
}

/** The partitions move one by one, so a seek that fails must be sent again. */
export async function seekSubscription(
  runtime: Runtime,
  name: string,
  to: Start,
  by: string,
): Promise<Subscription> {
  const subscription = await readSubscription(runtime, name);
  const cursors = cursorsOf(subscription);
  const positions = await startOf(runtime, subscription, to, 'to');
  const mover = { by, reason: 'The subscription was moved' };
  const move = (id: CursorId, index: number): Promise<void> =>
    moveCursor(runtime, id, { position: positions[index], deliveryState: atStart(subscription) }, mover);
  await pMap(cursors, move, { concurrency: 16 });
  return subscription;
}

/** Takes a deleted topic out of its subscriptions, and deletes those that follow no other. It can be repeated. */
export async function leaveTopic(runtime: Runtime, topic: string, by: string): Promise<void> {
  const only = (all: Subscription, wanted: boolean): Subscription => ({
    ...all,
    topics: all.topics.filter(({ name }) => (name === topic) === wanted),
  });
  async function leave(found: Subscription): Promise<void> {
    const clear = (): Promise<void> =>
      clearCursors(runtime, only(found, true), { by, reason: 'The topic was deleted' });
    // Clearing comes first, so that a repeat finds what an interruption has left. A worker may still write until the change.
    await clear();
    const rest = (old: Subscription): Subscription | undefined =>
      only(old, false).topics.length > 0 ? only(old, false) : undefined;
    await change(runtime, found.name, rest, (old) => leaving(only(old, true))).catch((error) => {
      if (!isBatonError(error, 'unknown-subscription')) throw error;
    });
    await clear();
  }
  const all = await valuesIn<Subscription>(runtime, SUBSCRIPTIONS);
  await pMap(
    all.filter((found) => only(found, true).topics.length > 0),
    leave,
    { concurrency: 8 },
  );
}

/** The record is deleted last, so that an interrupted request can be sent again. */
export async function deleteSubscription(runtime: Runtime, name: string, by: string): Promise<void> {
  const paused = await pauseSubscription(runtime, name);
  await clearCursors(runtime, paused, { by, reason: 'The subscription was deleted' });
  await change(runtime, name, () => undefined, leaving);
}
