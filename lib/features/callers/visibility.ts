import type { Monitor } from '../../core/ports/index.ts';
import { verdictOf } from '../../http/rules.ts';
import type { Caller } from '../../model/auth.ts';
import type { Projection } from '../../model/views/index.ts';

/** The values that a row's fields must have. They are compared as text, as an index compares them. */
export type Match = Readonly<Record<string, string>>;

/**
 * What a caller may see of a view: every row, none, or those that match. Whatever is not plainly one of these shows
 * nothing, such as an empty object, or a field that the caller has no value for.
 */
export function visibleTo(monitor: Monitor, projection: Projection, caller: Caller): boolean | Match {
  const rule = verdictOf(monitor, `view ${projection.name}`, 'visible', projection.visible?.(caller));
  if (typeof rule !== 'object' || rule === null) return rule === true;
  const fields = Object.entries(rule);
  // Empty text is the usual stand-in for a missing claim, and also for a field that no event has filled yet.
  if (fields.length === 0 || !fields.every(([, value]) => isScalar(value) && value !== '')) return false;
  return Object.fromEntries(fields.map(([field, value]) => [field, String(value)]));
}

/** Whether a caller may see the row with this value. Nobody sees a row that does not exist. */
export function canSee(monitor: Monitor, projection: Projection, caller: Caller, row: unknown): boolean {
  return matches(visibleTo(monitor, projection, caller), row);
}

export function matches(visible: boolean | Match, row: unknown): boolean {
  if (row === undefined || row === null) return false;
  if (typeof visible === 'boolean') return visible;
  return Object.entries(visible).every(([field, wanted]) => {
    const value: unknown = Reflect.get(Object(row), field);
    return isScalar(value) && String(value) === wanted;
  });
}

function isScalar(value: unknown): boolean {
  return typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
}
