/**
 * Refuses a schema's result if it is a promise. Some libraries also return one when a synchronous check has thrown.
 */
export function synchronous<T>(result: T | Promise<T>): T {
  if (!(result instanceof Promise)) return result;
  // Nobody waits for it, and an unhandled rejection would end the process.
  result.catch(() => undefined);
  throw new Error('it returned a promise, and schemas must validate synchronously');
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
