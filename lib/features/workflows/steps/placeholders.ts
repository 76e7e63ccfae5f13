// An erasure can take a value out of another person's run, and cannot always know that it was a quote. Such a run must
// not act on the placeholder unless a person says so. It is therefore held when a step first reads that field.

import type { ItemKey } from '../../../core/ports/index.ts';
import { BatonError } from '../../../model/errors.ts';
import type { RunUpdate } from '../runs/update.ts';

/** Stops the update if this item of the run has a placeholder. `what` names the item for a person. */
export function assertNoPlaceholder(update: RunUpdate, { sk }: ItemKey, what: string): void {
  const fields = update.run.placeholders?.[sk];
  if (!fields || !update.placeholdersRead) return;
  const names = fields.filter(Boolean).join(', ');
  const where = names ? `${what} (${names})` : what;
  const message = `An erasure has replaced a value in ${where}, because the erased person had the same. Retry to go on with the placeholder.`;
  const error = new BatonError('erased-value', message);
  update.placeholdersRead.set(sk, error);
  update.isInterrupted = true;
  throw error;
}

/** The value of a run's item as a property. Reading a field of it that has a placeholder stops the update. */
export function guarded(update: RunUpdate, key: ItemKey, what: string, value: unknown): PropertyDescriptor {
  const property = { value, enumerable: true, writable: true, configurable: true };
  const fields = update.placeholdersRead && update.run.placeholders?.[key.sk];
  if (!fields) return property;
  const stop = { get: () => assertNoPlaceholder(update, key, what), enumerable: true, configurable: true };
  const missing = new Set(fields);
  const seen = new Set<unknown>();
  function guard(holder: unknown): void {
    if (typeof holder !== 'object' || holder === null || seen.has(holder)) return;
    seen.add(holder);
    for (const [name, field] of Object.entries(holder)) {
      if (fields?.includes(name) && Reflect.defineProperty(holder, name, stop)) missing.delete(name);
      else guard(field);
    }
  }

  guard(value);
  // If a field is not there, the value is itself the placeholder, or a schema's transform has moved it.
  return missing.size > 0 ? stop : property;
}
