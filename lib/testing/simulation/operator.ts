import type { IncidentRecord } from '../../core/delivery/stored.ts';
import type { Plan } from '../../core/runtime/plan.ts';
import { queueOf } from '../../core/runtime/queues.ts';
import { functionOf } from '../../core/runtime/registry.ts';
import { projectionsOf } from '../../features/views/planning/plan.ts';
import type { Client } from './client.ts';
import type { Handlers } from './handlers.ts';
import { nameOf } from './history.ts';
import type { Oracle } from './oracle.ts';
import type { PlannedApp } from './process-pool.ts';
import { MAX_DELAY_MS, type World } from './world.ts';

/**
 * Stalls and crashes can cause these errors for any message. The retries are bounded, because a handler may also cause
 * them by itself every time.
 */
const FAULT_CODES = ['crashed', 'timeout'];
const MAX_RETRIES = 10;

/** Does through the API what a person on call would do. Incidents that the app itself causes are left open. */
export interface Operator {
  opened(incident: IncidentRecord): void;
  /** Reacts to a lost wake-up by reconciling, once the indexes have had time to catch up. */
  lost(): void;
  /** May pause a subscriber for a while, or rebuild a view. */
  intervene(): Promise<void>;
}

export function operator(
  world: World,
  { app, plan }: PlannedApp,
  parts: { oracle: Oracle; handlers: Handlers; client: Client; onError(error: unknown): void },
): Operator {
  const { random, faults } = world;
  const { oracle, handlers, client } = parts;
  const retries = new Map<string, number>();
  let cancelReconcile = (): void => {};

  async function post(ms: number, path: string): Promise<void> {
    await client.advance(random.int(0, ms) / 1000);
    world.trace('the operator', `posts ${path}`, {});
    const { status, body } = await client.post(path, {});
    // A request that is repeated after a lost response gets a 409, because its work is already done.
    if (status >= 400 && status !== 409) throw new Error(`POST ${path} gave ${JSON.stringify(body)}`);
  }

  return {
    opened({ id, lane: cursor, position, error }) {
      const { subscriber } = cursor;
      const message = oracle.history.messagesFor(subscriber, cursor).find((one) => one.position === position);
      const name = `${subscriber} ${position} ${nameOf(cursor)}`;
      const count = retries.get(name) ?? 0;
      if (
        error.code === 'crashed' &&
        !world.crashedFunctions.has(queueOf(plan.wiring, functionOf(subscriber)))
      ) {
        const detail = `${subscriber} has an incident for crashing in ${nameOf(cursor)}, though none of its processes has died`;
        world.violated('Held', detail, { fn: subscriber, log: nameOf(cursor) });
      }
      const repairDied =
        error.message.endsWith('never came back)') &&
        world.crashedFunctions.has(oracle.subscribers[subscriber]?.repairer ?? '');
      const isFromFault = (repairDied || FAULT_CODES.includes(error.code ?? '')) && count < MAX_RETRIES;
      const hadFault = message && handlers.clearFault(subscriber, message.envelope.id);
      if (!hadFault && !isFromFault && !error.message.startsWith('Simulated:')) return;
      retries.set(name, count + 1);
      post(random.pick([100, 60_000]), `/incidents/${encodeURIComponent(id)}/retry`).catch(parts.onError);
    },
    lost() {
      cancelReconcile();
      cancelReconcile = world.scheduler.after(
        MAX_DELAY_MS,
        () => void post(100, '/reconcile').catch(parts.onError),
      );
    },
    async intervene() {
      const views = projectionsOf(app).filter(({ id }) => hasMessages(oracle, id));
      const subscribers = pausable(plan).filter((id) => hasMessages(oracle, id));
      if (views.length > 0 && faults.strikes('rebuild'))
        await post(100, `/rebuilds/${random.pick(views).definition.name}`);
      if (subscribers.length === 0 || !faults.strikes('pause')) return;
      const id = random.pick(subscribers);
      await post(100, `/subscribers/${id}/pause`);
      await post(60_000, `/subscribers/${id}/resume`);
    },
  };
}

function pausable({ wiring }: Plan): string[] {
  return Object.keys(wiring.subscribers).filter((id) => !id.startsWith('platform.'));
}

function hasMessages({ history }: Oracle, subscriber: string): boolean {
  return [...history.logs.values()].some((log) => history.messagesFor(subscriber, log).length > 0);
}
