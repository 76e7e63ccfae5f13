import { chunks, limits, type Ports, required, sum, type Write } from '../../../core/ports/index.ts';
import { itemsIn, putRecord, recordOf, sortable, tryWrite } from '../../../core/store/index.ts';
import { orderPartition, type Positions, type Segment } from '../stored.ts';

// Times alone cannot give a topic's partitions a lasting order, because a write may be stored late or come from a clock
// that is behind. So the first reader of new events stores a segment, which says how far it has read in each partition.
// Events that are stored later are ordered after that segment.

export function isPast(positions: Positions, others: Positions): boolean {
  return positions.some((position, index) => position > (others[index] ?? 0));
}

/** The last segment that starts after at most `count` events. */
async function segmentAt(ports: Ports, topic: string, count?: number): Promise<Segment | undefined> {
  const range = { to: count === undefined ? undefined : sortable(count), reverse: true, limit: 1 };
  const [item] = (await ports.store.query(orderPartition(topic), range)).items;
  return item && (await recordOf<Segment>(ports, item)).value;
}

/** Where the stored order ends. */
export async function orderedUpTo(ports: Ports, topic: string): Promise<Positions> {
  return (await segmentAt(ports, topic))?.to ?? [];
}

/**
 * Finds by bisection the first segment whose end satisfies `reaches`. The last segment ends at `end`, and must satisfy
 * it.
 */
export async function firstSegment(
  ports: Ports,
  topic: string,
  end: Positions,
  reaches: (positions: Positions) => boolean,
  guess: Positions = end,
): Promise<Segment> {
  let [low, high] = [0, sum(end) - 1];
  for (let probe = Math.min(sum(guess), high); ; probe = Math.floor((low + high) / 2)) {
    const segment = await segmentAt(ports, topic, probe);
    if (!segment) low = await startOfOrder(ports, topic, probe);
    else if (!reaches(segment.to)) low = sum(segment.to);
    else if (reaches(segment.from)) high = sum(segment.from) - 1;
    else return segment;
  }
}

/** How many events come before the first segment that has not expired. It is known to be more than `after`. */
async function startOfOrder(ports: Ports, topic: string, after: number): Promise<number> {
  const [item] = (await ports.store.query(orderPartition(topic), { from: sortable(after), limit: 1 })).items;
  return Number(required(item, 'a segment of the order').sk);
}

export async function* segmentsFrom(
  ports: Ports,
  topic: string,
  from: Positions,
  pageSize?: number,
): AsyncGenerator<Segment> {
  const range = { from: sortable(sum(from)), limit: pageSize };
  for await (const item of itemsIn(ports, orderPartition(topic), range))
    yield (await recordOf<Segment>(ports, item)).value;
}

/** Adds a segment for each of `ends` to an order that ends at `end`. Returns false if another reader was first. */
export async function extendOrder(
  ports: Ports,
  topic: string,
  end: Positions,
  ends: readonly Positions[],
): Promise<boolean> {
  const writes: Write[] = [];
  let from = end;
  for (const positions of ends) {
    if (!isPast(positions, from)) continue;
    const to = positions.map((position, index) => Math.max(position, from[index] ?? 0));
    const key = { pk: orderPartition(topic), sk: sortable(sum(from)) };
    writes.push(await putRecord(ports, key, { from, to } satisfies Segment, { expect: 0 }));
    from = to;
  }
  for (const some of chunks(writes, limits.transactionItems))
    if (!(await tryWrite(ports, some))) return false;
  return true;
}
