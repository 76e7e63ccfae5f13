import type { Write } from '../ports/ports.ts';
import { streams } from '../store/keys.ts';
import type { Consumer, Run } from './consumer.ts';
import type { Lane } from './cursor.ts';
import { holdFor } from './failure.ts';
import { putProgress } from './save.ts';

export function keepsOrder(consumer: Consumer): boolean {
  return consumer.kind !== 'follower' || consumer.ordered !== false;
}

/** Side lanes and letters have one message each, so there is nothing for them to get out of the way of. */
export function isUnordered({ consumer }: Run, { id }: Lane): boolean {
  const alone = id.branch !== undefined || id.stream === streams.letters(id.subscriber);
  return !keepsOrder(consumer) && !alone;
}

/** Moves a failed message to a side lane of its own, where it is retried, repaired or parked like any other. */
export async function setAside(
  run: Run,
  lane: Lane,
  failed: Parameters<typeof holdFor>[2],
): Promise<Write[]> {
  const { position, slot } = failed.delivery;
  const side: Lane = {
    ...lane,
    id: { ...lane.id, branch: `only-${position}` },
    value: undefined,
    pending: [failed.delivery],
  };
  const { standing, writes } = await holdFor(run, side, failed);
  const progress = { position: position - 1, revision: 1, slot, until: position, standing };
  return [await putProgress(run.runtime, side, progress, { passed: 0 }), ...writes];
}
