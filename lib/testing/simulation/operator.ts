import type { IncidentRecord } from '../../core/delivery/incident.ts';
import type { Plan } from '../../core/runtime/plan.ts';
import { functionOf } from '../../core/runtime/registry.ts';
import { projectionsOf } from '../../features/views/plan.ts';
import type { Client } from './client.ts';
import type { Blueprint } from './fleet.ts';
import type { Handlers } from './handlers.ts';
import { nameOf } from './ledger.ts';
import type { Truth } from './truth.ts';
import { MAX_DELAY_MS, type World } from './world.ts';

/** Stalls and crashes can bring these about for any message. A handler that always does is given up on in the end. */
const SIDE_EFFECTS = ['crashed', 'timeout'];
const MAX_RETRIES = 10;

/** Does through the API what a person on call would. Every incident that the app itself causes is left open. */
export interface Operator {
  opened(incident: IncidentRecord): void;
  /** Reconciles, once the indexes have caught up with whatever the lost message was about. */
  lost(): void;
  /** Perhaps pauses a subscriber for a while, or rebuilds a view. */
  meddle(): Promise<void>;
}

export function operator(
  world: World,
  { app, plan }: Blueprint,
  parts: { truth: Truth; handlers: Handlers; client: Client; onError(error: unknown): void },
): Operator {
  const { random, faults } = world;
  const { truth, handlers, client } = parts;
  const retries = new Map<string, number>();
  let postpone = (): void => {};

  async function post(ms: number, path: string): Promise<void> {
    await client.advance(random.int(0, ms) / 1000);
    world.note('the operator', `posts ${path}`, {});
    const { status, body } = await client.post(path, {});
    // A request whose answer was lost finds its work done.
    if (status >= 400 && status !== 409) throw new Error(`POST ${path} gave ${JSON.stringify(body)}`);
  }

  return {
    opened({ id, lane: cursor, position, error }) {
      const { subscriber } = cursor;
      const message = truth.ledger.messagesFor(subscriber, cursor).find((one) => one.position === position);
      const name = `${subscriber} ${position} ${nameOf(cursor)}`;
      const count = retries.get(name) ?? 0;
      if (error.code === 'crashed' && !world.bereaved.has(functionOf(subscriber))) {
        const detail = `${subscriber} has an incident for crashing in ${nameOf(cursor)}, though none of its processes has died`;
        world.violated('Held', detail, { fn: subscriber, log: nameOf(cursor) });
      }
      const repairDied =
        error.message.endsWith('never came back)') &&
        world.bereaved.has(truth.subscribers[subscriber]?.repairer ?? '');
      const isSideEffect = (repairDied || SIDE_EFFECTS.includes(error.code ?? '')) && count < MAX_RETRIES;
      const wasHarmed = message && handlers.cure(subscriber, message.envelope.id);
      if (!wasHarmed && !isSideEffect && !error.message.startsWith('Simulated:')) return;
      retries.set(name, count + 1);
      post(random.pick([100, 60_000]), `/incidents/${encodeURIComponent(id)}/retry`).catch(parts.onError);
    },
    lost() {
      postpone();
      postpone = world.scheduler.after(MAX_DELAY_MS, () => void post(100, '/reconcile').catch(parts.onError));
    },
    async meddle() {
      const views = projectionsOf(app).filter(({ id }) => isBusy(truth, id));
      const subscribers = pausable(plan).filter((id) => isBusy(truth, id));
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

function isBusy({ ledger }: Truth, subscriber: string): boolean {
  return [...ledger.logs.values()].some((log) => ledger.messagesFor(subscriber, log).length > 0);
}
