import type { Progress } from '../../log/progress.ts';
import type { Ports, Write } from '../../ports/ports.ts';
import { streams } from '../../store/keys.ts';
import type { Consumer, Invocation } from '../consumer.ts';
import type { Cursor } from '../cursors/cursor.ts';
import { type Hold, holdFor } from '../failures/failure.ts';
import { putProgress } from '../saving/save.ts';

export function keepsOrder(consumer: Consumer): boolean {
  return consumer.kind !== 'per-key' || consumer.ordered !== false;
}

/** Side cursors and inbox messages are never set aside, because no other message waits behind them. */
export function isUnordered({ consumer }: Invocation, { id }: Cursor): boolean {
  const alone = id.branch !== undefined || id.stream === streams.inbox(id.subscriber);
  return !keepsOrder(consumer) && !alone;
}

/** Moves a failed message to a side cursor of its own, where it is retried, repaired or parked like any other. */
export function setAside(
  invocation: Invocation,
  cursor: Cursor,
  failed: Parameters<typeof holdFor>[2],
): Promise<Write[]> {
  const from = { ...cursor, pending: [failed.delivery] };
  return holdOnSideCursor(invocation.runtime, from, failed.delivery, (side) =>
    holdFor(invocation, side, failed),
  );
}

/** The writes that make a side cursor for the one message at `position`, and leave it waiting as `hold` decides. */
export async function holdOnSideCursor(
  ports: Ports,
  cursor: Cursor,
  { position, slot }: Pick<Progress, 'position' | 'slot'>,
  hold: (side: Cursor) => Promise<Hold>,
): Promise<Write[]> {
  const side: Cursor = { ...cursor, id: { ...cursor.id, branch: `only-${position}` }, value: undefined };
  const { deliveryState, writes } = await hold(side);
  const progress = { position: position - 1, revision: 1, slot, until: position, deliveryState };
  return [await putProgress(ports, side, progress), ...writes];
}
