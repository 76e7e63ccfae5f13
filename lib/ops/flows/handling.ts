import {
  type Cursor,
  checkpointLocationOf,
  forSender,
  type IncidentRecord,
  incidentKey,
  loadCursor,
  outboxMessageOf,
  type Reply,
  readCorrections,
} from '../../core/delivery/index.ts';
import { type CursorId, delayPlace, hasPassed, readDelayQueue } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import {
  isInTime,
  type Registration,
  readRegistration,
  type SubscriberPlan,
} from '../../core/runtime/index.ts';
import { type LogId, readRecord } from '../../core/store/index.ts';
import type { ViewRegistration } from '../../features/views/index.ts';
import type { StoredMessage } from './locate.ts';
import type { HandlingStatus } from './types.ts';

/** The cursor whose results users see. For a view, that is the cursor of the live generation. */
export function mainCursor(
  { id }: SubscriberPlan,
  { generations, branches }: ViewRegistration,
  { stream, key }: LogId,
): CursorId {
  const generation = generations?.find(({ status }) => status === 'live') ?? generations?.[0];
  return { subscriber: id, stream, key, branch: generation?.id ?? branches?.[0] };
}

/** How far a subscriber has got with a message, and the cursor that is responsible for the message. */
export async function handlingStatus(
  ports: Ports,
  subscriber: SubscriberPlan,
  message: StoredMessage,
): Promise<{ status: HandlingStatus; cursor: Cursor }> {
  const { commit, entry, position } = message;
  const registration = await readRegistration(ports, subscriber);
  const cursor = await cursorWith(
    ports,
    subscriber,
    mainCursor(subscriber, registration, commit.log),
    position,
  );
  const startsLater = subscriber.input === 'events' && subscriber.start === 'deploy';
  const isOlder = !isInTime(registration, entry, commit);
  if (startsLater && isOlder && !cursor.id.branch) {
    return { status: { state: 'skipped' }, cursor };
  }
  if (!hasPassed(cursor.progress, position)) {
    const status = unfinished(cursor, message, registration, ports.clock.now());
    if (status.state === 'pending' && (await isBehindEarlier(ports, subscriber, message)))
      return { status: { state: 'held' }, cursor };
    if (status.state !== 'failed') return { status, cursor };
    const incident = await readRecord<IncidentRecord>(ports, incidentKey(status.incident ?? ''));
    return { status: { ...status, error: incident?.value.error.message }, cursor };
  }
  const correction = (await readCorrections(ports, cursor.id, position, position)).at(-1);
  const status: HandlingStatus = {
    state: correction && !correction.replacement ? 'discarded' : 'done',
    corrected: correction?.replacement && true,
    reply: entry.awaited && cursor.value ? forSender(cursor.value as Reply) : undefined,
  };
  return { status, cursor };
}

/** Whether this message is held because an earlier message in its delay queue has failed. */
async function isBehindEarlier(
  ports: Ports,
  subscriber: SubscriberPlan,
  { entry, commit }: StoredMessage,
): Promise<boolean> {
  if (entry.rank === undefined) return false;
  const [earliest] = await readDelayQueue(ports, delayPlace(commit.log.key, outboxMessageOf(entry)).pk, 1);
  if (!earliest || earliest.inboxKey === commit.log.key) return false;
  const { progress } = await loadCursor(ports, subscriber, {
    subscriber: subscriber.id,
    ...commit.log,
    key: earliest.inboxKey,
  });
  return Boolean(progress.deliveryState.attempts);
}

/** An unordered subscriber moves past a failed message, and retries the message in a side cursor. */
async function cursorWith(
  ports: Ports,
  subscriber: SubscriberPlan,
  id: CursorId,
  position: number,
): Promise<Cursor> {
  const main = await loadCursor(ports, subscriber, id);
  if (!hasPassed(main.progress, position) || checkpointLocationOf(subscriber, id) === 'view') return main;
  const side = await loadCursor(ports, subscriber, { ...id, branch: `only-${position}` });
  return side.progress.revision > 0 ? side : main;
}

function unfinished(
  { progress, subscriber }: Cursor,
  message: StoredMessage,
  { paused }: Registration,
  now: number,
): HandlingStatus {
  const { state, incident, attempts, error, due, reason } = progress.deliveryState;
  // The events of a debounced burst share one run, and so they share its failure.
  const isNext = message.position <= (progress.burstEnd ?? progress.position + 1);
  const failure = isNext ? { attempts, error: error?.message } : {};
  if (state === 'parked') return { state: isNext ? 'failed' : 'held', incident, ...failure };
  if (paused) return { state: 'paused' };
  if (state === 'repairing') return { state: isNext ? 'repairing' : 'held', ...failure };
  if (state === 'waiting' && reason) {
    const time = due === undefined ? undefined : new Date(due).toISOString();
    return { state: 'waiting', reason, due: time, ...failure };
  }
  if (state === 'waiting' && attempts) {
    return { state: isNext ? 'retrying' : 'held', due: new Date(due ?? now).toISOString(), ...failure };
  }
  if (subscriber.batch) return { state: 'waiting', reason: 'batch' };
  const { notBefore = 0 } = message.entry;
  return notBefore > now ? { state: 'scheduled', due: message.envelope.time } : { state: 'pending' };
}
