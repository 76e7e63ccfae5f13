import type { Ports } from '../../core/ports/index.ts';
import { fillPage, itemsIn, recordOf } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';

export const NAME = /^[A-Za-z0-9][\w.-]{0,99}$/;

export const NAME_RULE =
  'must be up to 100 letters, digits, dots, hyphens and underscores, from a letter or digit';

export function checkedName(name: string, path: string): string {
  if (NAME.test(name)) return name;
  throw new BatonError('invalid-name', `${path}: ${NAME_RULE}`);
}

/** A page of topics or subscriptions, by name. The cursor is the name that the next page starts with. */
export async function pageOf<T>(
  ports: Ports,
  pk: string,
  { cursor, limit }: { cursor?: string; limit: number },
): Promise<{ values: T[]; cursor: string | null }> {
  const from = cursor === undefined ? undefined : checkedName(cursor, 'cursor');
  const source = itemsIn(ports, pk, { from, limit: limit + 1 });
  const { items, next } = await fillPage(source, limit, ({ payload }) => payload?.length ?? 0);
  const records = await Promise.all(items.map((item) => recordOf<T>(ports, item)));
  return { values: records.map(({ value }) => value), cursor: next?.sk ?? null };
}
