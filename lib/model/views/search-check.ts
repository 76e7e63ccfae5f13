import { BatonError } from '../errors.ts';
import { checkedOptions } from '../known-options.ts';
import type { ViewSearch } from './reader.ts';

const SEARCH_OPTIONS = ['where', 'sort', 'descending', 'limit', 'cursor'];

/** Refuses a search whose filters would be ignored, so that it would find rows that were not asked for. */
export function checkSearch(search: ViewSearch): void {
  const { where = {} } = objectAt(search, 'The search');
  checkedOptions('The search', SEARCH_OPTIONS, search);
  for (const [field, condition] of Object.entries(objectAt(where, 'where'))) {
    if (condition === null) throw invalid(`where.${field}: no index holds null`);
    if (Object(condition) === condition && !isPlainObject(condition))
      throw invalid(
        `where.${field}: must be text, a number, true, false or bounds. Give a time as ISO 8601 text.`,
      );
  }
}

function objectAt<T>(value: T, path: string): T {
  if (isPlainObject(value)) return value;
  throw invalid(`${path}: must be an object`);
}

const isPlainObject = (value: unknown): boolean =>
  Object.prototype.toString.call(value) === '[object Object]';

const invalid = (message: string): BatonError => new BatonError('invalid-query', message);
