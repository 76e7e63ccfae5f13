import { isPromise } from '../../core/delivery/attempts/attempt.ts';
import { type DeclaredLimit, type LimitOptions, limitsOf, limitValue } from '../../core/limits/declared.ts';
import { handlerSeconds } from '../../core/runtime/runtime.ts';
import type { Definition } from '../../model/app.ts';
import type { Envelope } from '../../model/messages.ts';
import type { SubscriberOptions } from '../../model/subscriber.ts';
import { MAX_SKEW_MS, type Process } from './process.ts';
import type { World } from './world.ts';

interface Start {
  readonly process: Process;
  readonly at: number;
  /** By then the handler has been given up on, and no longer counts as running. */
  readonly deadline: number;
  hasEnded: boolean;
}

type Limited = Definition & LimitOptions & Pick<SubscriberOptions, 'lambda'>;

/**
 * Returns a function that makes a copy of a definition whose handler's starts are checked against its limits. The
 * check goes by the true time, and reads nothing that the engine has stored.
 */
export function limitChecks(world: World): (process: Process, id: string, definition: Limited) => Definition {
  const startsByLimit = new Map<string, Start[]>();

  function check({ name, permits, seconds }: DeclaredLimit, value: string, start: Start): void {
    // A permit is taken by one clock and freed by another, so a limit is as exact as the clocks agree.
    const now = start.at + (world.faults.counts.skew ? 2 * MAX_SKEW_MS : 0);
    const counts = ({ process, at, deadline, hasEnded }: Start): boolean =>
      seconds === undefined ? !hasEnded && process.isAlive() && deadline > now : at + seconds * 1000 >= now;
    const key = JSON.stringify([name, value]);
    const starts = [...(startsByLimit.get(key) ?? []).filter(counts), start];
    startsByLimit.set(key, starts);
    if (starts.length <= permits) return;
    const what = seconds === undefined ? 'run at once' : `started within ${seconds} seconds`;
    const detail = `${starts.length} handlers ${what}, and the limit "${name}" allows ${permits}${value && ` for ${value}`}`;
    world.violated('Limited', detail, { fn: start.process.fn });
  }

  return (process, id, definition) => {
    const limits = limitsOf(id, definition);
    const method = 'write' in definition ? 'write' : 'handle';
    const handler: unknown = Reflect.get(definition, method);
    if (limits.length === 0 || typeof handler !== 'function') return definition;
    const handlerMs = handlerSeconds({ settings: definition.lambda ?? {} }) * 1000;

    function checked(this: unknown, input: Envelope | [Envelope], context: unknown): unknown {
      const at = world.scheduler.now();
      const start: Start = { process, at, deadline: at + handlerMs, hasEnded: false };
      const first = (): Envelope => (Array.isArray(input) ? input[0] : input);
      if (process.isAlive()) for (const limit of limits) check(limit, limitValue(limit, first), start);
      const end = (): void => {
        start.hasEnded = true;
      };
      let result: unknown;
      try {
        result = Reflect.apply(handler as () => unknown, this, [input, context]);
        return result;
      } finally {
        if (isPromise(result)) result.then(end, end);
        else end();
      }
    }
    return { ...definition, [method]: checked };
  };
}
