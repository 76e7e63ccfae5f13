/** Splits a list into lists of `size` values. The last may be shorter. */
export function chunks<T>(values: readonly T[], size: number): T[][] {
  const all: T[][] = [];
  for (let start = 0; start < values.length; start += size) all.push(values.slice(start, start + size));
  return all;
}

/** Splits a list into lists of at most `bytes` and `count`, in order. A value that is too large gets a list of its own. */
export function chunksWithin<T>(
  values: readonly T[],
  most: { readonly bytes: number; readonly count?: number },
  bytesOf: (value: T) => number,
): T[][] {
  const all: T[][] = [];
  let bytes = 0;
  for (const value of values) {
    const size = bytesOf(value);
    const last = all.at(-1);
    if (last && last.length !== most.count && bytes + size <= most.bytes) {
      last.push(value);
      bytes += size;
    } else {
      all.push([value]);
      bytes = size;
    }
  }
  return all;
}
