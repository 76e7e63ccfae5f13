import { isPromise } from '../core/delivery/index.ts';
import { getOrCreate } from '../core/ports/get-or-create.ts';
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
  const known = getOrCreate(reported, monitor, () => new Set());
  if (!known.has(declaration)) {
    known.add(declaration);
    const message = `\`${rule}\` of ${declaration} returned a promise, so access is denied. It must not be async.`;
    monitor.report('rule-returned-promise', { declaration, message });
  }
  return false;
}
