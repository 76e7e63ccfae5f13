import * as z from 'zod/mini';
import { paging } from '../../../http/parameters.ts';
import { BatonError } from '../../../model/errors.ts';
import type { ViewSearch } from '../../../model/views/index.ts';

export const listParameters = { ...paging, sort: z.optional(z.string()) };

/** The parameters of a view's list that are not filters. */
export const RESERVED_FIELDS = ['limit', 'cursor', 'sort', 'includes', 'wait'];

/** The search that a request for a list asks for. */
export function searchIn(
  { limit, cursor, sort = '' }: { limit: number; cursor?: string; sort?: string },
  { searchParams }: URL,
): ViewSearch {
  return {
    where: filtersIn(searchParams),
    sort: /^-?(key)?$/.test(sort) ? undefined : sort.replace(/^-/, ''),
    descending: sort.startsWith('-'),
    limit,
    cursor,
  };
}

function filtersIn(parameters: URLSearchParams): ViewSearch['where'] {
  const where = new Map<string, string | Record<string, string>>();
  for (const [name, value] of parameters) {
    if (RESERVED_FIELDS.includes(name)) continue;
    const [, field = name, operator] = /^([^.]*)\.(.*)$/s.exec(name) ?? [];
    const earlier = where.get(field);
    if (
      earlier !== undefined &&
      (!operator || typeof earlier === 'string' || Object.hasOwn(earlier, operator))
    )
      throw new BatonError('invalid-query', `query.${field}: is given twice`);
    where.set(field, operator === undefined ? value : { ...earlier, [operator]: value });
  }
  return Object.fromEntries(where);
}
