import { getOrCreate, type Ports, required } from '../../core/ports/index.ts';
import {
  isFresh,
  type ReadAt,
  type Runtime,
  readAtNow,
  registrationKey,
  type SubscriberPlan,
} from '../../core/runtime/index.ts';
import { readValue } from '../../core/store/index.ts';
import { type Generation, generationsIn, type ViewRegistration } from './stored.ts';

export function subscriberOfView({ wiring }: Runtime, name: string): SubscriberPlan {
  const subscriber = Object.values(wiring.subscribers).find(({ view }) => view === name);
  return required(subscriber, `the view ${name}`);
}

export async function readGenerations(ports: Ports, subscriber: string): Promise<readonly Generation[]> {
  return generationsIn(await readValue<ViewRegistration>(ports, registrationKey(subscriber)));
}

/** Reads the store, and not this process's cache. */
export async function isLiveGeneration(runtime: Runtime, view: string, generation: string): Promise<boolean> {
  const subscriber = Object.values(runtime.wiring.subscribers).find((found) => found.view === view);
  const generations = subscriber ? await readGenerations(runtime, subscriber.id) : [];
  return generations.some(({ id, status }) => id === generation && status === 'live');
}

/** What a process has read of a view's registration. */
interface KnownView {
  readonly generations: readonly Generation[];
  readonly paused: boolean;
  readonly pause?: string;
}

const caches = new WeakMap<Runtime, Map<string, KnownView & { readAt: ReadAt }>>();

/**
 * A view's registration, from this process's cache. A rebuild waits between its phases until every cache has expired.
 * That of a paused view is always read again, so that no wake-up is dropped after a resume.
 */
export async function knownView(runtime: Runtime, subscriber: string): Promise<KnownView> {
  const cache = getOrCreate(caches, runtime, () => new Map());
  const cached = cache.get(subscriber);
  if (cached && isFresh(runtime, cached.readAt)) return cached;
  const readAt = readAtNow(runtime);
  const stored = await readValue<ViewRegistration>(runtime, registrationKey(subscriber));
  const view = { generations: generationsIn(stored), paused: stored?.paused ?? false, pause: stored?.pause };
  if (!view.paused && view.generations.some(({ status }) => status === 'live'))
    cache.set(subscriber, { ...view, readAt });
  return view;
}

export async function knownGenerations(runtime: Runtime, subscriber: string): Promise<readonly Generation[]> {
  return (await knownView(runtime, subscriber)).generations;
}

/** Only the code that a generation was started for may add to it. Other code would mix its own rules into the rows. */
export function madeBy({ fingerprint }: SubscriberPlan): (generation: Generation) => boolean {
  return (generation) => generation.fingerprint === fingerprint && generation.status !== 'retired';
}

/** The value of `rowsOf` for a generation of this code. */
export function streamOfRows({ homes }: SubscriberPlan): string | null {
  return Object.keys(homes).find((stream) => homes[stream] === 'view') ?? null;
}

/** The generations that one read goes to: the live one, and then newer ones. */
export type LiveAndNewer = readonly [live: Generation, ...successors: Generation[]];

/**
 * The generations that together hold every event which the view has handled. Undefined if there are none.
 *
 * The live generation misses the events that came while other code ran, even if its own code is back now. A per-key row
 * depends on one log only, so it can be taken from a newer generation. A cross-key row cannot.
 */
export function generationsToRead(
  generations: readonly Generation[],
  subscriber: SubscriberPlan,
): LiveAndNewer | undefined {
  const place = generations.findIndex(({ status }) => status === 'live');
  const live = generations[place];
  // A view that was removed from the app has no fingerprint, and no generation got the events of that time.
  if (!live || live.fingerprint === '') return undefined;
  const chosen: LiveAndNewer = [live, ...generations.slice(0, place).reverse()];
  if (chosen.every(({ fingerprint }) => fingerprint === live.fingerprint)) return [live];
  const stream = streamOfRows(subscriber);
  return stream !== null && chosen.every(({ rowsOf = stream }) => rowsOf === stream) ? chosen : undefined;
}
