import type { Item, Store } from '../../lib/core/ports/ports.ts';

/** Lets a test hold a store's indexes still while its items change, as DynamoDB's may be. It knows only later writes. */
export function laggingIndex(store: Store) {
  const { write, lookup } = store;
  const items = new Map<string, Item>();
  let frozen: Item[] | undefined;
  store.write = async (writes) => {
    const conflicts = await write(writes);
    for (const one of conflicts.length === 0 ? writes : []) {
      if ('put' in one) items.set(JSON.stringify([one.put.pk, one.put.sk]), one.put);
      if ('delete' in one) items.delete(JSON.stringify([one.delete.pk, one.delete.sk]));
    }
    return conflicts;
  };
  store.lookup = async (index, partition, range = {}) => {
    if (!frozen) return lookup(index, partition, range);
    const { from = '', to = '\uffff', reverse, limit = Infinity } = range;
    const hits = frozen
      .flatMap(({ pk, sk, indexes }) => {
        const entry = indexes?.[index];
        return entry?.partition === partition ? { pk, sk, sort: entry.sort } : [];
      })
      .filter(({ sort }) => from <= sort && sort <= to)
      .sort((a, b) => (a.sort < b.sort !== Boolean(reverse) ? -1 : 1));
    return { items: hits.slice(0, limit), more: hits.length >= limit };
  };
  return {
    freeze() {
      frozen = [...items.values()];
    },
    catchUp() {
      frozen = undefined;
    },
  };
}
