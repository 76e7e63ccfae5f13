import { isFieldName } from './quoted-text.ts';

/**
 * The names of the fields in which `data` has a value that `other` lacks. A value in a list, or under a key that is data
 * or that `other` lacks, counts for the field around it. A value outside any field has the empty name.
 */
export function changedFields(data: unknown, other: unknown): string[] {
  const names = new Set<string>();
  function compare(one: unknown, counterpart: unknown, name: string): void {
    if (typeof one !== 'object' || typeof counterpart !== 'object' || !one || !counterpart) {
      if (one !== counterpart) names.add(name);
      return;
    }
    for (const [key, value] of Object.entries(one))
      compare(value, Reflect.get(counterpart, key), isFieldName(key) && key in counterpart ? key : name);
  }

  compare(data, other, '');
  return [...names];
}
