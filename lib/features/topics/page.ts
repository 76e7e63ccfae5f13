import { limits, type Ports } from '../../core/ports/index.ts';
import { itemsIn, recordOf } from '../../core/store/index.ts';
import { checkedName } from './topic.ts';

/** A page of topics or subscriptions, by name. The cursor is the name that the next page starts with. */
export async function pageOf<T>(
  ports: Ports,
  pk: string,
  { cursor, limit }: { cursor?: string; limit: number },
): Promise<{ values: T[]; cursor: string | null }> {
  const from = cursor === undefined ? undefined : checkedName(cursor, 'cursor');
  const values: T[] = [];
  let bytes = 0;
  for await (const item of itemsIn(ports, pk, { from, limit: limit + 1 })) {
    if (values.length === limit || bytes > limits.pageBytes) return { values, cursor: item.sk };
    values.push((await recordOf<T>(ports, item)).value);
    bytes += item.payload?.length ?? 0;
  }
  return { values, cursor: null };
}
