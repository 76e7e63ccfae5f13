import { type Consumer, wakeCursor } from '../../core/delivery/index.ts';
import type { CursorId } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import { type FunctionContext, type SubscriberPlan, subscriberOf } from '../../core/runtime/index.ts';
import { digest, partitions, putRecord, write } from '../../core/store/index.ts';
import type { AnyIndex } from '../../model/views/projection.ts';
import { type Generation, knownGenerations, madeBy } from './generations.ts';

/** While a deploy is under way, a log is looked at again after one to two of these. */
const PUT_OFF_MS = 10_000;

export interface GenerationCursors extends Required<Pick<Consumer, 'cursorsOf' | 'revisits'>> {
  indexesIn(generation: string | undefined): readonly AnyIndex[];
}

/** Makes a worker follow each log once for every generation of its own code. */
export function generationCursors({ runtime, self }: FunctionContext): GenerationCursors {
  const isOwn = madeBy(subscriberOf(runtime.wiring, self.id) as SubscriberPlan);
  const seen = new Map<string | undefined, Generation>();
  return {
    async cursorsOf(cursor) {
      const generations = await knownGenerations(runtime, self.id);
      const [newest] = generations;
      if (!newest || !isOwn(newest)) {
        await putOff(runtime, cursor);
        return [];
      }
      for (const generation of generations) seen.set(generation.id, generation);
      // The newest goes first, so that a switch never takes readers back.
      return generations
        .filter((generation) => isOwn(generation) && (cursor.branch ?? generation.id) === generation.id)
        .map(({ id }) => ({ ...cursor, branch: id }));
    },
    revisits: ({ branch }) => seen.get(branch)?.status === 'building',
    indexesIn: (generation) => seen.get(generation)?.indexes ?? [],
  };
}

/**
 * Code runs before its deploy has given it a generation, and the deploy may yet be rolled back. So the wake-up is kept
 * for whichever code stays. Those of one cursor and period share a record, and only the first is written.
 */
async function putOff(ports: Ports, cursor: CursorId): Promise<void> {
  const at = (Math.floor(ports.clock.now() / PUT_OFF_MS) + 2) * PUT_OFF_MS;
  const nonce = digest(cursor.stream, cursor.key, cursor.branch ?? '', at);
  const key = { pk: partitions.view(cursor.subscriber, 'put-off'), sk: nonce };
  const options = { expect: 0, expires: at / 1000, wakeups: [{ ...wakeCursor(cursor, { nonce }), at }] };
  await write(ports, [await putRecord(ports, key, undefined, options)]);
}
