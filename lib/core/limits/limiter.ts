import type { MessageType } from '../../model/messages.ts';
import type { HandlerContext } from '../../model/subscriber.ts';
import { commit, failedMove } from '../delivery/attempts/prepare.ts';
import type { CursorRef, Invocation, Limiter, PerKeyConsumer } from '../delivery/consumer.ts';
import { isDiscarded } from '../delivery/cursors/burst.ts';
import { firstPending } from '../delivery/cursors/cursor.ts';
import { contract } from '../delivery/saving/outcome.ts';
import type { WorkerContext } from '../delivery/workers/worker.ts';
import type { CursorId } from '../log/wake.ts';
import { getOrCreate } from '../ports/get-or-create.ts';
import { required } from '../ports/required.ts';
import { definitionOf, type FunctionContext, type HandlerFactory } from '../runtime/runtime.ts';
import { CONFLICT } from '../store/conflicts.ts';
import { newToken } from '../store/items.ts';
import { admit, withdraw } from './admit.ts';
import { batchPermits } from './batches.ts';
import { type Limit, type LimitOptions, limitFor, limitsOf, limitValue } from './declared.ts';
import { holdAfter, type Permit, release, startHandler } from './permits.ts';
import { limitPrefix } from './stored.ts';

/** The state of one cursor's permits during one invocation. */
interface Visit {
  /** The partitions at which it has asked for a permit or withdrawn. */
  readonly answered: Set<string>;
  hasRun?: boolean;
  permit?: Permit;
  heldUntil?: number;
}

/** Makes a function's worker keep to the limits of its definition. Only such a function has this code in its bundle. */
export function withLimits(create: HandlerFactory): HandlerFactory {
  return (context) => {
    const own: WorkerContext = {
      ...context,
      limit: (consumer) => limited(context, consumer),
      limitBatches: (invocation, isReconciled) => batchPermits(context, invocation, isReconciled),
    };
    return create(own);
  };
}

function limited(context: FunctionContext, consumer: PerKeyConsumer): PerKeyConsumer {
  const { runtime, self } = context;
  const definition = definitionOf<LimitOptions & { on?: readonly MessageType[] }>(context);
  const declared = limitsOf(self.id, definition);
  const { open } = contract(runtime, self.id, { on: definition.on ?? [], emits: [] });
  // An invocation makes one id object for each cursor, and keeps it when it loads the cursor again.
  const visits = new WeakMap<CursorId, Visit>();

  function visitOf(cursor: CursorId): Visit {
    return getOrCreate(visits, cursor, () => ({ answered: new Set() }));
  }

  async function giveBack(visit: Visit): Promise<void> {
    const { permit, heldUntil } = visit;
    visit.permit = undefined;
    visit.heldUntil = undefined;
    if (permit) await release(runtime, permit, heldUntil);
  }

  async function admitNext(invocation: Invocation, ref: CursorRef): ReturnType<Limiter['admit']> {
    const { cursor } = ref;
    const delivery = firstPending(cursor);
    if (isDiscarded(delivery)) return true;
    const { deliveryState } = cursor.progress;
    let limits: Limit[];
    try {
      limits = declared.map((limit) =>
        limitFor(
          limit,
          limitValue(limit, () => open(delivery)),
        ),
      );
    } catch (error) {
      await commit(invocation, ref, await failedMove(invocation, cursor, deliveryState, error));
      return CONFLICT;
    }
    const visit = visitOf(cursor.id);
    if (visit.permit?.limits.every(({ partition }, index) => partition === limits[index]?.partition))
      return true;
    await giveBack(visit);
    // Only the cursor's first message stays in crash recovery. Otherwise that mode would spread through the backlog by
    // way of shared batches.
    const suspected = invocation.recovering && !visit.hasRun;
    const { outcome, finish } = await admit(invocation, ref, { limits, id: newToken(runtime), suspected });
    if (outcome === CONFLICT) return CONFLICT;
    for (const { partition } of limits) visit.answered.add(partition);
    if (outcome !== 'queued') visit.permit = outcome;
    await finish();
    return outcome !== 'queued';
  }

  /** A cursor that was woken for a permit and did not ask for it is paused, or has nothing left to run. */
  async function releaseAll({ cursor, deferred }: CursorRef): Promise<void> {
    const visit = visitOf(cursor.id);
    await giveBack(visit);
    if (deferred) return;
    for (const partition of cursor.wakes.flatMap(({ limits = [] }) => limits)) {
      const isGranted = declared.some(({ name }) => partition.startsWith(limitPrefix(name)));
      if (!isGranted || visit.answered.has(partition)) continue;
      visit.answered.add(partition);
      await withdraw(runtime, cursor, partition);
    }
  }

  async function run<T>(
    cursor: CursorId,
    { signal }: HandlerContext,
    work: () => T | Promise<T>,
  ): Promise<T> {
    const visit = visitOf(cursor);
    visit.hasRun = true;
    try {
      return await startHandler(runtime, required(visit.permit, 'a permit'), signal, work);
    } catch (error) {
      visit.heldUntil = holdAfter(runtime, error);
      throw error;
    }
  }

  const { handle, flush } = consumer;
  const singly = !flush || declared.some(({ by }) => by !== undefined);
  const limiter: Limiter = { singly, admit: admitNext, release: releaseAll };
  if (flush)
    return {
      ...consumer,
      limiter,
      flush: (deliveries, tools, cursor) => run(cursor, tools, () => flush(deliveries, tools, cursor)),
    };
  return {
    ...consumer,
    limiter,
    handle: (delivery, tools, cursor) => run(cursor.id, tools, () => handle(delivery, tools, cursor)),
  };
}
