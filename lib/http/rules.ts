import { isPromise } from '../core/delivery/index.ts';
import { getOrCreate } from '../core/ports/get-or-create.ts';
import { failureOf, type Monitor } from '../core/ports/index.ts';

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
  const message = `\`${rule}\` of ${declaration} returned a promise, so access is denied. It must not be async.`;
  if (isFirst(monitor, declaration)) monitor.report('rule-returned-promise', { declaration, message });
  return false;
}

export function reportThrown(monitor: Monitor, declaration: string, error: unknown): void {
  const message = `\`allow\` of ${declaration} threw, so access is denied: ${failureOf(error).message}`;
  if (isFirst(monitor, `${declaration} threw`)) monitor.report('rule-threw', { declaration, message });
}

function isFirst(monitor: Monitor, mistake: string): boolean {
  const known = getOrCreate(reported, monitor, () => new Set());
  if (known.has(mistake)) return false;
  known.add(mistake);
  return true;
}
