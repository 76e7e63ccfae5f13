import type { Consumer } from '../../core/delivery/consumer.ts';
import { wakeLane } from '../../core/delivery/wake.ts';
import type { LaneId } from '../../core/log/wake.ts';
import type { Ports } from '../../core/ports/ports.ts';
import type { SubscriberPlan } from '../../core/runtime/plan.ts';
import { subscriberOf } from '../../core/runtime/registry.ts';
import type { RoleContext } from '../../core/runtime/runtime.ts';
import { write } from '../../core/store/items.ts';
import { digest, partitions } from '../../core/store/keys.ts';
import { putRecord } from '../../core/store/records.ts';
import type { AnyIndex } from '../../model/views/projection.ts';
import { type Generation, knownGenerations, madeBy } from './generations.ts';

/** While a deploy is under way, a log is looked at again after one to two of these. */
const PUT_OFF_MS = 10_000;

export interface GenerationLanes extends Required<Pick<Consumer, 'lanesOf' | 'revisits'>> {
  indexesIn(generation: string | undefined): readonly AnyIndex[];
}

/** Makes a worker follow each log once for every generation of its own code. */
export function generationLanes({ runtime, self }: RoleContext): GenerationLanes {
  const isOwn = madeBy(subscriberOf(runtime.wiring, self.id) as SubscriberPlan);
  const seen = new Map<string | undefined, Generation>();
  return {
    async lanesOf(lane) {
      const generations = await knownGenerations(runtime, self.id);
      const [newest] = generations;
      if (!newest || !isOwn(newest)) {
        await putOff(runtime, lane);
        return [];
      }
      for (const generation of generations) seen.set(generation.id, generation);
      // The newest goes first, so that a switch never takes readers back.
      return generations
        .filter((generation) => isOwn(generation) && (lane.branch ?? generation.id) === generation.id)
        .map(({ id }) => ({ ...lane, branch: id }));
    },
    revisits: ({ branch }) => seen.get(branch)?.status === 'building',
    indexesIn: (generation) => seen.get(generation)?.indexes ?? [],
  };
}

/**
 * Code runs before its deploy has given it a generation, and the deploy may yet be rolled back. So the wake-up is kept
 * for whichever code stays. Those of one lane and period share a record, and only the first is written.
 */
async function putOff(ports: Ports, lane: LaneId): Promise<void> {
  const at = (Math.floor(ports.clock.now() / PUT_OFF_MS) + 2) * PUT_OFF_MS;
  const nonce = digest(lane.stream, lane.key, lane.branch ?? '', at);
  const key = { pk: partitions.view(lane.subscriber, 'put-off'), sk: nonce };
  const options = { expect: 0, expires: at / 1000, wakeups: [{ ...wakeLane(lane, { nonce }), at }] };
  await write(ports, [await putRecord(ports, key, undefined, options)]);
}
