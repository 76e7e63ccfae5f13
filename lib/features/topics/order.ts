import { limits, type Ports, type Write } from '../../core/ports/index.ts';
import { itemsIn, putRecord, recordOf, sortable, tryWrite } from '../../core/store/index.ts';

// Times cannot order a topic's partitions for good: a write may land late, or come from a clock that is behind. So the
// first reader of new events stores how far it has come in each partition. Whatever lands later is ordered after that.

/** A sequence for each partition. */
export type Positions = readonly number[];

/** The events of a topic between two positions. Segments follow each other without a gap. Within one, times give the order. */
export interface Segment {
  readonly from: Positions;
  readonly to: Positions;
}

const partitionOf = (topic: string): string => `topic#order#${topic}`;

/** How many events lie before these positions. A segment is stored under that of its start. */
const countOf = (positions: Positions): number => positions.reduce((sum, position) => sum + position, 0);

export function isPast(positions: Positions, others: Positions): boolean {
  return positions.some((position, index) => position > (others[index] ?? 0));
}

/** The last segment that starts after at most `count` events. */
async function segmentAt(ports: Ports, topic: string, count?: number): Promise<Segment | undefined> {
  const range = { to: count === undefined ? undefined : sortable(count), reverse: true, limit: 1 };
  const [item] = (await ports.store.query(partitionOf(topic), range)).items;
  return item && (await recordOf<Segment>(ports, item)).value;
}

/** Where the stored order ends. */
export async function orderedUpTo(ports: Ports, topic: string): Promise<Positions> {
  return (await segmentAt(ports, topic))?.to ?? [];
}

/** The first segment whose end `reaches`, by bisection. The last segment, which ends at `end`, must do so. */
export async function firstSegment(
  ports: Ports,
  topic: string,
  end: Positions,
  reaches: (positions: Positions) => boolean,
  guess: Positions = end,
): Promise<Segment> {
  let [low, high] = [0, countOf(end) - 1];
  for (let probe = Math.min(countOf(guess), high); ; probe = Math.floor((low + high) / 2)) {
    const segment = (await segmentAt(ports, topic, probe)) as Segment;
    if (!reaches(segment.to)) low = countOf(segment.to);
    else if (reaches(segment.from)) high = countOf(segment.from) - 1;
    else return segment;
  }
}

export async function* segmentsFrom(
  ports: Ports,
  topic: string,
  from: Positions,
  pageSize?: number,
): AsyncGenerator<Segment> {
  for await (const item of itemsIn(ports, partitionOf(topic), {
    from: sortable(countOf(from)),
    limit: pageSize,
  }))
    yield (await recordOf<Segment>(ports, item)).value;
}

/** Adds a segment for each of `ends` to an order that ends at `end`. False if another reader has added one first. */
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
    const key = { pk: partitionOf(topic), sk: sortable(countOf(from)) };
    writes.push(await putRecord(ports, key, { from, to } satisfies Segment, { expect: 0 }));
    from = to;
  }
  while (writes.length > 0)
    if (!(await tryWrite(ports, writes.splice(0, limits.transactionItems)))) return false;
  return true;
}
