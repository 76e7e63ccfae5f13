import { isPromise } from '../../core/delivery/attempts/attempt.ts';
import { never, type Process } from './process.ts';
import type { World } from './world.ts';

const MAX_ANSWER_MS = 2000;

/** One call that a handler made to a service. */
export interface ServiceCall {
  /** The service's name and the path of the method, such as `gateway.charge`. */
  readonly method: string;
  readonly args: readonly unknown[];
}

export interface Caller {
  readonly process: Process;
  onCall(call: ServiceCall): void;
  /** Called when a call that has had its effect is about to fail. */
  onOutage(): void;
}

/** Wraps a service in a proxy that reports each call, and delivers each asynchronous result through the scheduler. */
export function observedService(
  world: World,
  caller: Caller,
  value: unknown,
  path: string,
  owner?: object,
): unknown {
  const isCallable = typeof value === 'function';
  if (!isCallable && (typeof value !== 'object' || value === null)) return value;
  // The target is a dummy, because a proxy must return a frozen target's members unchanged.
  return new Proxy(isCallable ? () => {} : {}, {
    get(_, name) {
      const member = Reflect.get(value, name);
      if (typeof name === 'symbol') return typeof member === 'function' ? member.bind(value) : member;
      return isData(member) ? member : observedService(world, caller, member, `${path}.${name}`, value);
    },
    set: (_, name, member) => Reflect.set(value, name, member),
    has: (_, name) => name in value,
    ownKeys: () => Reflect.ownKeys(value),
    getPrototypeOf: () => Reflect.getPrototypeOf(value),
    getOwnPropertyDescriptor(_, name) {
      const descriptor = Reflect.getOwnPropertyDescriptor(value, name);
      return descriptor && { ...descriptor, configurable: true };
    },
    apply(_, __, args) {
      if (!caller.process.isAlive()) return never();
      caller.onCall({ method: path, args });
      const result: unknown = Reflect.apply(value as () => unknown, owner, args);
      return isPromise(result) ? answerOf(world, caller, result, path) : result;
    },
  });
}

/** Whether a value is a primitive, or a plain object or array of primitives, and so has no methods to observe. */
function isData(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value !== 'function';
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return isPlain && Object.values(value).every((member) => Object(member) !== member);
}

async function answerOf(
  { faults, random }: World,
  { process, onOutage }: Caller,
  result: Promise<unknown>,
  method: string,
): Promise<unknown> {
  await Promise.allSettled([result]);
  await process.clock.sleep(random.int(1, random.pick([50, MAX_ANSWER_MS])));
  if (!faults.strikes('outage')) return result;
  onOutage();
  if (random.chance(0.2)) await process.hang();
  throw new Error(`Simulated: ${method} lost its connection`);
}
