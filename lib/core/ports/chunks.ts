/** Splits a list into lists of `size` values. The last may be shorter. */
export function chunks<T>(values: readonly T[], size: number): T[][] {
  const all: T[][] = [];
  for (let start = 0; start < values.length; start += size) all.push(values.slice(start, start + size));
  return all;
}
