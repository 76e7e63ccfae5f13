// A subscriber's new code runs before its deploy has ended. If it skipped the events of a type that it has dropped, they
// would be lost when that deploy fails. So they wait until the deploy ends, or the old code is back.
import { BatonError, PermanentError } from '../../../model/errors.ts';
import type { Registration } from '../../runtime/registry.ts';
import type { Cursor, Delivery } from './cursor.ts';

export function droppedTypeError(subscriber: string, type: string): PermanentError {
  return new PermanentError('unknown-type', `${subscriber} no longer handles ${type}`);
}

/** Whether this code has dropped the message's type, in a deploy that is still under way. */
export function awaitsDeploy(
  { dropping }: Registration,
  { subscriber }: Pick<Cursor, 'subscriber'>,
  { envelope: { type } }: Delivery,
): boolean {
  return dropping?.includes(type) === true && !subscriber.on.includes(type);
}

/** Whether the cursor waits for a deploy to end. `unknown-type` is never retried, so no other wait has that error. */
export function isHeldForDeploy({ progress }: Cursor): boolean {
  const { state, reason, error } = progress.deliveryState;
  return state === 'waiting' && reason === undefined && error?.code === 'unknown-type';
}

/**
 * Code that has left a stream without a deploy's check does not know where its progress on that stream is, so it cannot
 * open an incident. The error keeps the wake-up until that code is replaced or deployed.
 */
export function assertNotDropped({ id, subscriber }: Cursor, { since, dropping }: Registration): void {
  if (Object.hasOwn(subscriber.homes, id.stream)) return;
  const dropped = Object.keys(since).filter(
    (type) => !subscriber.on.includes(type) && !dropping?.includes(type),
  );
  if (dropped.length === 0) return;
  const message = `${id.subscriber} no longer takes ${dropped.join(' or ')}, and no deploy has checked that. Run a full deploy.`;
  throw new BatonError('unsafe-deploy', message);
}
