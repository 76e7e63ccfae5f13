import type { Write } from '../ports/ports.ts';
import { streams } from '../store/keys.ts';
import type { Consumer, Run } from './consumer.ts';
import type { Cursor } from './cursor.ts';
import { holdFor } from './failure.ts';
import { putProgress } from './save.ts';

export function keepsOrder(consumer: Consumer): boolean {
  return consumer.kind !== 'per-key' || consumer.ordered !== false;
}

/** Side cursors and letters have one message each, so there is nothing for them to get out of the way of. */
export function isUnordered({ consumer }: Run, { id }: Cursor): boolean {
  const alone = id.branch !== undefined || id.stream === streams.inbox(id.subscriber);
  return !keepsOrder(consumer) && !alone;
}

/** Moves a failed message to a side cursor of its own, where it is retried, repaired or parked like any other. */
export async function setAside(
  run: Run,
  cursor: Cursor,
  failed: Parameters<typeof holdFor>[2],
): Promise<Write[]> {
  const { position, slot } = failed.delivery;
  const side: Cursor = {
    ...cursor,
    id: { ...cursor.id, branch: `only-${position}` },
    value: undefined,
    pending: [failed.delivery],
  };
  const { deliveryState, writes } = await holdFor(run, side, failed);
  const progress = { position: position - 1, revision: 1, slot, until: position, deliveryState };
  return [await putProgress(run.runtime, side, progress, { passed: 0 }), ...writes];
}
