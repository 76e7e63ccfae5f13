import { forwarderOf, opened } from '../../../core/contracts/index.ts';
import {
  type Delivery,
  deliveriesOf,
  groupedByTarget,
  loadCursor,
  nextDelivery,
  wakeCursor,
} from '../../../core/delivery/index.ts';
import { awaitLastCommit, commitOf } from '../../../core/log/index.ts';
import type { ItemKey, Ports, Wakeup } from '../../../core/ports/index.ts';
import { required } from '../../../core/ports/index.ts';
import { readRegistration, type SubscriberPlan, subscriberOf } from '../../../core/runtime/index.ts';
import { type LogId, logOfPartition, newToken } from '../../../core/store/index.ts';
import { BatonError } from '../../../model/errors.ts';
import type { MessageType } from '../../../model/messages.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { awaitingKeys, storedAt } from '../runs/buffer.ts';
import { listenerOf } from '../runs/names.ts';
import type { RunUpdate } from '../runs/update.ts';
import { listingOf, type WaitRegistration } from './stored.ts';

/** A search of the logs for messages of one type that are stored, and have not reached their runs. */
export interface Search {
  readonly update: RunUpdate;
  readonly type: MessageType;
  /** The subscriber that buffers such messages for runs. */
  readonly receiver: SubscriberPlan;
  readonly registration: WaitRegistration;
  /** The last time at which a message counts for this run's wait. */
  readonly cutoff: number;
  /** The time by which those messages were in their logs. It is after `cutoff` if some came in a staged request. */
  readonly inLogsAt: number;
}

/**
 * A cursor that has yet to deliver such messages.
 * - `awaited`: the run must wait for the cursor.
 * - `stopped`: the cursor is paused or has an incident. It has nothing for this run, but may have for another.
 */
export type Pending =
  | { readonly state: 'awaited'; readonly wakeups: readonly Wakeup[] }
  | { readonly state: 'stopped'; readonly log: LogId };

/** The subscriber that buffers the messages of a type for the runs of this mediator. */
export function receiverOf(mediator: string, { kind }: MessageType): string {
  return kind === 'event' ? listenerOf(mediator) : mediator;
}

/** The job that a run must wait for before it can find every message of the type. Null if a deploy has yet to start it. */
export function backfillOf({ update, type, registration }: Search): string | null | undefined {
  const listing = listingOf(update.runtime.wiring, update.workflow.name, type.type);
  const { listings = [listing], backfills } = registration;
  return listings.includes(listing) ? backfills?.[listing] : null;
}

/** Gives the run an incident if the deploy or the job that it waits for has failed, or if there was no deploy. */
export function assertBackfillIsComing(search: Search): void {
  const { update, type, registration } = search;
  if (update.now < (registration.waitUntil ?? 0)) return;
  const job = backfillOf(search);
  const cause = job ? `the job ${job} has stopped` : 'no deploy of this code has ended';
  const message = `The run cannot tell whether a ${type.type} is on its way, because ${cause}. Run a full deploy, then retry.`;
  throw new BatonError('unsafe-deploy', message);
}

export async function searchFor(
  update: RunUpdate,
  type: MessageType,
  times: Pick<Search, 'cutoff' | 'inLogsAt'>,
): Promise<Search> {
  const id = receiverOf(update.id, type);
  const receiver = required(subscriberOf(update.runtime.wiring, id), `the subscriber ${id}`);
  return { update, type, receiver, ...times, registration: await readRegistration(update.runtime, receiver) };
}

/** Checks whether the receiver has yet to deliver a message of this log that was stored by `until`. */
export function pendingIn(search: Search, log: LogId, until: number): Promise<Pending | undefined> {
  return pendingOf(search, search.receiver, log, until);
}

/** The messages of one type in a commit, or undefined if there is no such commit. */
export async function messagesAt(
  ports: Ports,
  type: MessageType,
  { pk, sk }: ItemKey,
): Promise<Delivery[] | undefined> {
  const item = await ports.store.get({ pk, sk });
  if (!item) return undefined;
  const commit = commitOf(logOf(item), item);
  const ofType = (input: SubscriberPlan['input']): Promise<Delivery[]> =>
    deliveriesOf(ports, commit, input, (entry) => entry.type === type.type);
  return [...(type.kind === 'event' ? await ofType('events') : []), ...(await ofType('sends'))];
}

export function logOf({ pk }: ItemKey): LogId {
  return required(logOfPartition(pk), 'the log of a commit');
}

/**
 * Checks, like `pendingIn`, each log that the messages of a commit must pass through: those for any run, or only the
 * run's own. Gives undefined if it finds that there is no such commit.
 */
export async function pendingFrom(
  search: Search,
  commit: ItemKey,
  until: number,
  runs: 'any' | 'own',
): Promise<Pending[] | undefined> {
  const { update, type, receiver } = search;
  const { runtime } = update;
  const log = logOf(commit);
  const isReceiversLog = type.kind === 'event' ? log.stream === type.stream : log.stream in receiver.homes;
  const logs = new Map(isReceiversLog ? [[log.key, log]] : []);
  const forwarder = type.kind === 'event' && subscriberOf(runtime.wiring, forwarderOf(type.domain));
  const mayForward = forwarder && log.stream in forwarder.homes;
  const messages =
    mayForward || (runs === 'own' && isReceiversLog) ? await messagesAt(runtime, type, commit) : [];
  if (!messages) return undefined;
  const targets = messages
    .filter((message) => runs === 'any' || countsForRun(search, message))
    .flatMap(({ entry }) => entry.target ?? []);
  if (mayForward && targets.length > 0) {
    // The forwarder is checked first. Otherwise an event could move from its cursor into a log that was already
    // checked.
    const undelivered = await pendingOf(search, forwarder, log, until);
    if (undelivered) return [undelivered];
    for (const target of targets) logs.set(target.key, target);
    // The forwarder's progress may be readable a moment before its commit.
    if (runs === 'own') for (const target of logs.values()) await awaitLastCommit(runtime, target);
  }
  const found: Pending[] = [];
  for (const one of logs.values()) {
    const pending = await pendingIn(search, one, until);
    if (pending) found.push(pending);
    if (pending?.state === 'awaited') break;
  }
  return found;
}

async function pendingOf(
  search: Search,
  subscriber: SubscriberPlan,
  { stream, key }: LogId,
  until: number,
): Promise<Pending | undefined> {
  const { update, type, receiver, registration } = search;
  const id = { subscriber: subscriber.id, stream, key };
  const cursor = await loadCursor(update.runtime, subscriber, id);
  const isStopped =
    subscriber === receiver && (registration.paused || cursor.progress.deliveryState.state === 'parked');
  let pending: Pending | undefined;
  while (await nextDelivery(update.runtime, cursor, registration)) {
    for (const delivery of cursor.pending.splice(0)) {
      if (delivery.envelope.type !== type.type || storedAt(delivery) > until) continue;
      if (!isStopped) {
        // The cursor is woken again, because its own wake-up may have been lost.
        const wakeup = wakeCursor(id, { nonce: newToken(update.runtime) });
        return { state: 'awaited', wakeups: [groupedByTarget(wakeup, delivery)] };
      }
      if (countsForRun(search, delivery)) return { state: 'awaited', wakeups: [] };
      pending = { state: 'stopped', log: { stream, key } };
    }
  }
  return pending;
}

function countsForRun({ update: { workflow, run }, type, cutoff }: Search, delivery: Delivery): boolean {
  return storedAt(delivery) <= cutoff && runKeysOf(workflow, type, delivery).includes(run.key);
}

export function runKeysOf(workflow: Workflow, type: MessageType, { envelope }: Delivery): string[] {
  try {
    return awaitingKeys(workflow, opened(type, envelope));
  } catch {
    // A message that cannot be read, or that gives no key, has an incident of its own. It must not hold up every run.
    return [envelope.key];
  }
}
