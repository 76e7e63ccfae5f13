import type { Ports } from '../../core/ports/index.ts';
import {
  isFresh,
  type Registration,
  type Runtime,
  registrationKey,
  type SubscriberPlan,
} from '../../core/runtime/index.ts';
import { readRecord } from '../../core/store/index.ts';
import type { AnyIndex } from '../../model/views/projection.ts';

/** One building of a view from its logs. Its id is the branch of its cursors. */
export interface Generation {
  /** A number from 1. */
  readonly id: string;
  /**
   * - `building`: it follows the logs, and is not complete yet.
   * - `live`: readers get it. It stands still once its code has been replaced.
   * - `outgoing`: replaced, but followed until every reader knows.
   * - `retired`: to be deleted.
   */
  readonly status: 'building' | 'live' | 'outgoing' | 'retired';
  /** Of the code that it was started for. */
  readonly fingerprint: string;
  /** Its rows keep these, whatever later code declares. */
  readonly indexes: readonly AnyIndex[];
  /** The stream whose logs have a row each, or null if its rows are of another kind. 0.1.0 did not store this. */
  readonly rowsOf?: string | null;
  /** The job that fills it. */
  readonly job?: string;
}

export interface ViewRegistration extends Registration {
  /** The newest first. */
  readonly generations?: readonly Generation[];
}

export function withGenerations(
  registration: ViewRegistration,
  generations: readonly Generation[],
): ViewRegistration {
  const branches = generations.filter(({ status }) => status !== 'retired').map(({ id }) => id);
  return { ...registration, generations, branches };
}

export async function readGenerations(ports: Ports, subscriber: string): Promise<readonly Generation[]> {
  return (await readRecord<ViewRegistration>(ports, registrationKey(subscriber)))?.value.generations ?? [];
}

const caches = new WeakMap<Runtime, Map<string, { generations: readonly Generation[]; readAt: number }>>();

/** A view's generations as this process knows them. A rebuild waits out this cache between its phases. */
export async function knownGenerations(runtime: Runtime, subscriber: string): Promise<readonly Generation[]> {
  const cache = caches.get(runtime) ?? new Map();
  caches.set(runtime, cache);
  const now = runtime.clock.now();
  const cached = cache.get(subscriber);
  if (cached && isFresh(runtime, cached.readAt)) return cached.generations;
  const generations = await readGenerations(runtime, subscriber);
  if (generations.some(({ status }) => status === 'live'))
    cache.set(subscriber, { generations, readAt: now });
  return generations;
}

/** Only the code that a generation was started for may add to it. Any other would mix its rules into the rows. */
export function madeBy({ fingerprint }: SubscriberPlan): (generation: Generation) => boolean {
  return (generation) => generation.fingerprint === fingerprint && generation.status !== 'retired';
}

/** What the `rowsOf` of this code's generations is. */
export function streamOfRows({ homes }: SubscriberPlan): string | null {
  return Object.keys(homes).find((stream) => homes[stream] === 'view') ?? null;
}

/** The generations that one read goes to: the live one, and then newer ones. */
export type Sources = readonly [live: Generation, ...successors: Generation[]];

/**
 * The generations that together hold every event which the view has handled. Undefined if there are none.
 *
 * The live one misses whatever came while other code ran, even if its own code is back now. A log's row is complete by
 * itself, so a newer generation can stand in for those logs. A row across logs has no such stand-in.
 */
export function sourcesIn(
  generations: readonly Generation[],
  subscriber: SubscriberPlan,
): Sources | undefined {
  const place = generations.findIndex(({ status }) => status === 'live');
  const live = generations[place];
  // A view that was out of the app has no fingerprint, and no generation got the events of that time.
  if (!live || live.fingerprint === '') return undefined;
  const sources: Sources = [live, ...generations.slice(0, place).reverse()];
  if (sources.every(({ fingerprint }) => fingerprint === live.fingerprint)) return [live];
  const stream = streamOfRows(subscriber);
  return stream !== null && sources.every(({ rowsOf = stream }) => rowsOf === stream) ? sources : undefined;
}
