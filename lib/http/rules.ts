import { isPromise } from '../core/delivery/index.ts';
import type { Monitor } from '../core/ports/index.ts';

/** A rule can run for every row of a list, and a caller can repeat a request, so each mistake is logged only once. */
const reported = new WeakMap<Monitor, Set<string>>();

/** What an `allow` or a `visible` has answered. A promise counts as `false`, and the log says why. */
export function verdictOf(
  monitor: Monitor,
  declaration: string,
  rule: 'allow' | 'visible',
  returned: unknown,
): unknown {
  if (!isPromise(returned)) return returned;
  const known = reported.get(monitor) ?? new Set<string>();
  if (!known.has(declaration)) {
    reported.set(monitor, known.add(declaration));
    const message = `\`${rule}\` of ${declaration} returned a promise, so access is denied. It must not be async.`;
    monitor.report('rule-returned-promise', { declaration, message });
  }
  return false;
}
