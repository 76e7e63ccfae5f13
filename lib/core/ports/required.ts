/**
 * Returns a value that the caller knows to be there, such as a look-up of something that the plan lists.
 * @param what Names the value in the error, as in `the plan of ${id}`.
 */
export function required<T>(value: T | null | undefined, what: string): T {
  if (value === undefined || value === null) throw new Error(`Expected to find ${what}, but it is missing.`);
  return value;
}
