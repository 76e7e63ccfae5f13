import { isBatonError } from '../../../model/errors.ts';

/** Messages by the path of their field within the data, such as `.items[0].sku`. */
export type FieldErrors = ReadonlyMap<string, string>;

/** The API names each wrong field by its path from `data` or `answer`, and joins them with semicolons. */
const ISSUE = /(?:^|; )(?:body\.)?(?:data|answer)((?:[.[][^:]*)?): /;

export function fieldErrorsOf(error: Error | undefined): FieldErrors {
  const errors = new Map<string, string>();
  const [before, ...pieces] = isBatonError(error) && error.status === 400 ? error.message.split(ISSUE) : [];
  if (before !== '') return errors;
  while (pieces.length > 0) {
    const [path = '', message = ''] = pieces.splice(0, 2);
    if (!errors.has(path)) errors.set(path, reworded(message));
  }
  return errors;
}

/** Rewords Zod's message for a wrong type. An empty field is sent as null, or left out. */
function reworded(message: string): string {
  const [, expected, received] = /^Invalid input: expected (\w+), received (\w+)$/.exec(message) ?? [];
  if (received === 'null' || received === 'undefined') return 'Fill this in';
  if (expected === 'number') return 'Enter a number';
  return expected === 'int' ? 'Enter a whole number' : message;
}
