// An erasure can take a value out of another person's run, and cannot always know that it was a quote. It can also leave
// null of a reply. A run must not act on such a placeholder unless a person says so, so it is held when a step first reads it.

import { changedFields, looksErased } from '../../../core/erasure/index.ts';
import { distinct, type ItemKey } from '../../../core/ports/index.ts';
import { BatonError } from '../../../model/errors.ts';
import { keyIn } from '../runs/names.ts';
import type { Run } from '../runs/stored.ts';
import type { OpenStep } from '../runs/stored-steps.ts';
import type { RunUpdate } from '../runs/update.ts';

/** How the reason for such a hold begins. */
export const REPLACED = 'An erasure has replaced a value in';

/** Stops the update if this item of the run has a placeholder. `what` names the item for a person. */
export function assertNoPlaceholder(
  update: RunUpdate,
  { sk }: ItemKey,
  what: string,
  how = 'with the placeholder',
): void {
  const fields = update.run.placeholders?.[sk];
  if (!fields || !update.placeholdersRead) return;
  const names = fields
    .filter(Boolean)
    .map((name) => name.replace(/^\d+$/, 'index $&'))
    .join(', ');
  const where = names ? `${what} (${names})` : what;
  const message = `${REPLACED} ${where}. Retry to go on ${how}.`;
  const error = new BatonError('erased-value', message);
  update.placeholdersRead.set(sk, error);
  update.isInterrupted = true;
  throw error;
}

/** Call it when the run is held for this item. Only a retry lets the run go on, and that accepts the placeholder. */
export function acceptPlaceholder(run: Run, sk: string): void {
  const { placeholders = {}, accepted = {} } = run;
  // A loop leaves a compensation for each round, and a person should not have to accept each of them.
  const isUndo = (one: string): boolean => one.startsWith('undo#');
  run.accepted = { ...accepted, [sk]: distinct([...(accepted[sk] ?? []), ...(placeholders[sk] ?? [])]) };
  for (const one of Object.keys(placeholders))
    if (one === sk || (isUndo(one) && isUndo(sk))) delete placeholders[one];
}

/**
 * Makes a step's compensations. A person may have accepted a placeholder only so as to cancel the run, so the run is
 * held again before it sends compensations that were made from one.
 */
export function notingPlaceholders<T>(update: RunUpdate, { record }: OpenStep, make: () => T): T {
  const { run } = update;
  update.acceptedRead?.clear();
  const made = make();
  const { sk } = keyIn(run, 'undo', record.number);
  // A run that compensates in this same update is held before the note is stored, and must not make it again.
  if (update.acceptedRead?.size && !run.accepted?.[sk])
    run.placeholders = { ...run.placeholders, [sk]: [''] };
  return made;
}

/**
 * The value of a run's item as a property. Reading a field of it that has a placeholder stops the update, or is noted if
 * that placeholder is accepted. `stored` is the value before its schema's transforms.
 */
export function guarded(
  update: RunUpdate,
  key: ItemKey,
  what: string,
  { value, stored }: { value: unknown; stored: unknown },
): PropertyDescriptor {
  const property = { value, enumerable: true, writable: true, configurable: true };
  const { placeholders, accepted } = update.run;
  const fields = update.placeholdersRead && (placeholders?.[key.sk] ?? accepted?.[key.sk]);
  if (!fields) return property;
  function watched(first: unknown): PropertyDescriptor {
    let read = first;
    function get(): unknown {
      assertNoPlaceholder(update, key, what);
      update.acceptedRead?.add(key.sk);
      return read;
    }
    function set(next: unknown): void {
      read = next;
    }
    return { get, set, enumerable: true, configurable: true };
  }

  // A transform may have worked any other field out from the placeholder.
  if (changedFields(value, stored).length > 0) return watched(value);
  const objects = objectsIn(value);
  const guards: (readonly [Fields, string])[] = [];
  for (const name of fields) {
    const holders = objects.filter((holder) => Object.hasOwn(holder, name));
    // In a list, the other items have a field of that name too.
    const evident = holders.filter((holder) => holder[name] === null || looksErased(holder[name]));
    if (holders.length === 0) return watched(value);
    for (const holder of evident.length > 0 ? evident : holders) guards.push([holder, name]);
  }
  const isGuarded = guards.every(([holder, name]) =>
    Reflect.defineProperty(holder, name, watched(holder[name])),
  );
  return isGuarded ? property : watched(value);
}

type Fields = Record<string, unknown>;

function objectsIn(value: unknown): Fields[] {
  if (typeof value !== 'object' || value === null) return [];
  return [value as Fields, ...Object.values(value).flatMap(objectsIn)];
}
