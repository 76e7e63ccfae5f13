import { everythingUsed } from '../core/runtime/services.ts';
import type { App, Declared, Definition } from '../model/app.ts';
import { BatonError } from '../model/errors.ts';
import type { Uses } from '../model/services.ts';

/** Fakes for services and values for secrets, by the names that they were declared with. */
export type Replacements = Readonly<Record<string, unknown>>;

/** The service through which the engine posts to a subscription's URL. */
export const WEBHOOKS = 'baton.webhooks';

export function usesOf({ declared }: App): Uses[] {
  return declared.map(({ definition }: Declared<Definition & { uses?: Uses }>) => definition.uses ?? {});
}

/** Refuses replacements that would silently leave a real service in use, such as a misspelt name or a promise. */
export function checkedReplacements(uses: readonly Uses[], given: Replacements = {}): Replacements {
  if (typeof given !== 'object' || given === null || given instanceof Promise || given instanceof Map)
    throw new BatonError('invalid-option', 'services: must give an object of replacements by name');
  const used = [...new Set(uses.flatMap(everythingUsed).map(({ name }) => name))];
  const unknown = Object.keys(given).find((name) => name !== WEBHOOKS && !used.includes(name));
  if (unknown === undefined || used.every((name) => Object.hasOwn(given, name))) return given;
  throw new BatonError('invalid-option', `services: "${unknown}" is none of ${used.join(', ')}`);
}
