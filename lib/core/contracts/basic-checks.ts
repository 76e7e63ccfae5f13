/**
 * Refuses a promise from a function that Baton does not wait for, where it would pass for a value that is true. Some
 * schema libraries also return one when a synchronous check has thrown.
 */
export function synchronous<T>(result: T | Promise<T>, rule = 'schemas must validate synchronously'): T {
  if (!(result instanceof Promise)) return result;
  // Nobody waits for it, and an unhandled rejection would end the process.
  result.catch(() => undefined);
  throw new Error(`it returned a promise, and ${rule}`);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
