import { BatonError, brand } from '../../model/errors.ts';
import type { Secret, Service, Uses } from '../../model/services.ts';
import { getOrCreate } from '../ports/get-or-create.ts';
import { limits } from '../ports/limits.ts';
import { isUnavailable } from '../ports/unavailable.ts';
import type { Runtime } from './runtime.ts';

/** How long a secret is cached. The shorter time applies after a failure, which may mean that it was rotated. */
const SECRET_MS = { trusted: 300_000, doubted: 1000 };

type Provided = Record<string, unknown>;

/** A process's cache entry for one service or secret. */
interface Slot {
  built?: {
    readonly value: unknown;
    /** What a service was built from. */
    readonly inputs: Provided;
    readonly time: number;
    doubted?: boolean;
  };
  building?: Promise<unknown>;
}

/** Slots are found by declaration and not by name, since two domains may each have a service called `db`. */
const slotsByProcess = new WeakMap<Runtime['services'], Map<Service | Secret, Slot>>();

/**
 * Builds what a handler uses. A service is kept until a secret that it was built from changes. What fails, or is not
 * ready within `seconds`, is started anew the next time.
 */
export async function provide(
  runtime: Runtime,
  uses: Uses,
  seconds: number = limits.waitSeconds,
): Promise<Provided> {
  const built = Object.entries(uses).map(async ([name, used]) => [
    name,
    await obtain(runtime, used, seconds),
  ]);
  return Object.fromEntries(await Promise.all(built));
}

/** Whether `provide` would give the same again without reading or building anything. */
export function isCurrent(runtime: Runtime, uses: Uses, provided: Provided): boolean {
  return Object.entries(uses).every(([name, used]) => {
    if (runtime.services.has(used.name)) return true;
    const slot = slotOf(runtime, used);
    return isFresh(runtime, used, slot) && slot.built?.value === provided[name];
  });
}

/** Shortens the time for which this process caches its secrets, because a failure may mean that one was rotated. */
export function doubtSecrets({ services }: Runtime): void {
  for (const { built } of slotsByProcess.get(services)?.values() ?? []) if (built) built.doubted = true;
}

/** The remedy is for the log. API callers must not see the secret's name, so this is not a `BatonError`. */
export function missingSecret(name: string, remedy: string): Error {
  return brand(new Error(`The secret ${name} is missing. ${remedy}`), 'loggable');
}

/** Everything that `uses` needs, directly or through other services. */
export function everythingUsed(uses: Uses): (Service | Secret)[] {
  const all = Object.values(uses).flatMap((used) =>
    used.kind === 'service' ? [used, ...everythingUsed(used.uses)] : used,
  );
  return [...new Set(all)];
}

function slotOf({ services }: Runtime, used: Service | Secret): Slot {
  const slots = getOrCreate(slotsByProcess, services, () => new Map());
  return getOrCreate(slots, used, () => ({}));
}

function isFresh(runtime: Runtime, used: Service | Secret, { built }: Slot): boolean {
  if (!built) return false;
  if (used.kind === 'service') return isCurrent(runtime, used.uses, built.inputs);
  // The clock may have been set back.
  const age = Math.abs(runtime.clock.now() - built.time);
  return age < (built.doubted ? SECRET_MS.doubted : SECRET_MS.trusted);
}

async function obtain(runtime: Runtime, used: Service | Secret, seconds: number): Promise<unknown> {
  if (runtime.services.has(used.name)) return runtime.services.get(used.name);
  const slot = slotOf(runtime, used);
  if (isFresh(runtime, used, slot)) return slot.built?.value;
  slot.building ??= used.kind === 'secret' ? read(runtime, used, slot) : build(runtime, used, slot, seconds);
  const { building } = slot;
  let cancel = (): void => {};
  const timeUp = new Promise((_, reject) => {
    cancel = runtime.clock.after(seconds * 1000, () => {
      const message = `The ${used.kind} ${used.name} was not ready within ${seconds} seconds`;
      reject(brand(new BatonError('timeout', message, { status: 504 }), 'loggable'));
    });
  });
  try {
    return await Promise.race([building, timeUp]);
  } finally {
    cancel();
    if (slot.building === building) slot.building = undefined;
  }
}

async function read(runtime: Runtime, secret: Secret, slot: Slot): Promise<unknown> {
  try {
    slot.built = { value: await runtime.secrets.get(secret), inputs: {}, time: runtime.clock.now() };
  } catch (error) {
    if (!slot.built || !isUnavailable(error)) throw error;
    // The last value most likely still works, so an outage of the secrets' store stops no handler.
    slot.built = { ...slot.built, time: runtime.clock.now(), doubted: true };
  }
  return slot.built.value;
}

/** The service is cached even if its callers have timed out, so a `create` that is merely slow succeeds in the end. */
async function build(runtime: Runtime, service: Service, slot: Slot, seconds: number): Promise<unknown> {
  const inputs = await provide(runtime, service.uses, seconds);
  const before = slot.built;
  if (before && Object.keys(inputs).every((name) => inputs[name] === before.inputs[name]))
    return before.value;
  const value = await service.create({ ...inputs } as never);
  if (!isFresh(runtime, service, slot)) slot.built = { value, inputs, time: runtime.clock.now() };
  return value;
}
