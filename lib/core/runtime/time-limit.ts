import { type Context, createContext, Script } from 'node:vm';

let runner: { readonly context: Context; readonly script: Script } | undefined;

/**
 * Runs synchronous work, and stops it with an error after `ms` of real time. A timer could not do this, because it does
 * not fire while a loop or a regular expression runs.
 */
export function withinTime<T>(ms: number, work: () => T): T {
  runner ??= { context: createContext(), script: new Script('work()') };
  runner.context.work = work;
  try {
    return runner.script.runInContext(runner.context, { timeout: ms, displayErrors: false });
  } finally {
    runner.context.work = undefined;
  }
}
