import { decodeProgress } from '../../../core/log/index.ts';
import type { Item, ItemKey, Store } from '../../../core/ports/index.ts';
import { type IndexPartition, lookupIn, mergedPages } from '../../../core/store/index.ts';
import { declaredPart } from '../indexes.ts';
import type { Table } from '../stored.ts';
import { ViewNotReady } from './not-ready.ts';

/**
 * A store in which the first table appears to hold the rows of all the tables. For each log it gives the row that
 * includes the most events, and in a tie that of the earlier table. An index can be used only if every table has it,
 * and appears to have one shard.
 */
export function overlay(store: Store, view: string, tables: readonly [Table, ...Table[]]): Store {
  const lookup = lookupOf(store, view, tables);
  if (tables.length === 1) return { ...store, lookup };

  function positionOf({ body }: Item): number {
    // Only a per-key row has progress. Generations that 0.1.0 started do not record which kind of row they hold.
    if (!body?.startsWith('[')) throw new ViewNotReady(`The view ${view} is being rebuilt with other keys`);
    return decodeProgress(JSON.parse(body)).position;
  }

  const further = (a: Item, b: Item): Item => (positionOf(b) > positionOf(a) ? b : a);

  async function getMany(keys: readonly ItemKey[]): Promise<(Item | undefined)[]> {
    const found = await Promise.all(
      tables.map(({ rows }) => store.getMany(keys.map(({ sk }) => ({ pk: rows, sk })))),
    );
    return keys.map((_, index) => {
      const rows = found.flatMap((items) => items[index] ?? []);
      return rows[0] && rows.reduce(further, rows[0]);
    });
  }

  return {
    ...store,
    getMany,
    get: async (key) => (await getMany([key]))[0],
    async query(_, range = {}) {
      const pages = await Promise.all(tables.map(({ rows }) => store.query(rows, range)));
      return mergedPages(pages, range, ({ sk }) => sk, further);
    },
    lookup,
  };
}

/** Reads an index of the first table from every shard of that index in every table. */
function lookupOf(store: Store, view: string, tables: readonly [Table, ...Table[]]): Store['lookup'] {
  const [first] = tables;
  const namesIn = ({ indexes }: Table): string[] =>
    indexes.map((index) => JSON.stringify(declaredPart(index)));
  return async (number, partition, range = {}) => {
    const partitions = tables.map((table): IndexPartition => {
      const own = table === first ? number : namesIn(table).indexOf(namesIn(first)[number] ?? '');
      if (own < 0) throw new ViewNotReady(`That index of the view ${view} is still being filled`);
      const whole = table.rows + partition.slice(first.rows.length);
      return [own, whole, table.indexes[own]?.shards];
    });
    return lookupIn(store, partitions, range);
  };
}
