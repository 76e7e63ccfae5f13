import { forwarderOf } from '../../../core/contracts/index.ts';
import { type Delivery, isDiscarded, loadCursor, nextDelivery } from '../../../core/delivery/index.ts';
import { awaitLastCommit, hears } from '../../../core/log/index.ts';
import { required } from '../../../core/ports/index.ts';
import { type Registration, readRegistration, subscriberOf } from '../../../core/runtime/index.ts';
import type { LogId } from '../../../core/store/index.ts';
import type { AnyEvent } from '../../../model/messages.ts';
import { awaitBuffering, findBuffered, storedAt } from '../runs/buffer.ts';
import type { Mediator } from '../runs/mediator.ts';
import { listenerOf } from '../runs/names.ts';
import type { Run } from '../runs/stored.ts';
import { logOf } from './pending.ts';
import { commitKeyOf, pointersFor, type Span } from './pointers.ts';

/** Whether an event of this type is stored for the run's key, be it buffered or still on its way in the key's log. */
export async function hasCome(
  mediator: Mediator,
  run: Run,
  event: AnyEvent,
  ofListener?: Registration,
): Promise<boolean> {
  // The log is read first. Otherwise an event could move from the log into a buffer that was already read.
  if (await isInLog(mediator, run, event, ofListener)) return true;
  await awaitBuffering(mediator, run, event);
  return (await findBuffered(mediator.runtime, run, event.type)) !== undefined;
}

function isInLog(
  mediator: Mediator,
  run: Run,
  { type, stream }: AnyEvent,
  ofListener?: Registration,
): Promise<boolean> {
  const from = run.again?.from.time ?? 0;
  const isIt = (one: Delivery): boolean => one.envelope.type === type && storedAt(one) >= from;
  return isPending(mediator, listenerOf(mediator.id), { stream, key: run.key }, isIt, ofListener);
}

/** Whether such an event is delayed or sent from another log, and the forwarder has yet to append it to the key's log. */
export async function isWithForwarder(
  mediator: Mediator,
  { key }: Run,
  event: AnyEvent,
  span: Span,
): Promise<boolean> {
  const listener = required(
    subscriberOf(mediator.runtime.wiring, listenerOf(mediator.id)),
    `the listener of ${mediator.id}`,
  );
  const isIt = (one: Delivery): boolean =>
    one.envelope.type === event.type &&
    one.envelope.key === key &&
    storedAt(one) >= span.from &&
    storedAt(one) <= span.to &&
    hears(listener, one.entry) &&
    !isDiscarded(one);
  for await (const pointer of pointersFor(mediator, event, key, span)) {
    if (await isPending(mediator, forwarderOf(event.domain), logOf(commitKeyOf(pointer)), isIt)) return true;
    // The forwarder's progress may be readable a moment before its commit.
    await awaitLastCommit(mediator.runtime, { stream: event.stream, key });
  }
  return false;
}

async function isPending(
  { runtime }: Mediator,
  id: string,
  log: LogId,
  test: (delivery: Delivery) => boolean,
  known?: Registration,
): Promise<boolean> {
  const subscriber = subscriberOf(runtime.wiring, id);
  if (!subscriber || !(log.stream in subscriber.homes)) return false;
  const [cursor, registration] = await Promise.all([
    loadCursor(runtime, subscriber, { subscriber: id, ...log }),
    known ?? readRegistration(runtime, subscriber),
  ]);
  while (await nextDelivery(runtime, cursor, registration))
    if (cursor.pending.splice(0).some(test)) return true;
  return false;
}
