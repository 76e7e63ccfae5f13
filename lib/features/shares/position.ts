// A reader keeps its position in a feed as text that only the owner interprets.

import * as z from 'zod/mini';
import { digest } from '../../core/store/index.ts';

const slot = z.string().check(z.regex(/^\d{12}\.\d{12}$/));

/**
 * The last commit that the reader has of a partition, as its slot and token. After a restore, the slot may hold
 * another token.
 */
const place = z.nullable(z.tuple([slot, z.string()]));
export type Place = z.infer<typeof place>;

/** Types are named by a short hash. */
const position = z.object({
  /** The types that the reader has been given up to these places. */
  types: z.array(z.string()),
  /** The types of which the reader has been given only the erasures. */
  told: z._default(z.array(z.string()), []),
  places: z.array(place),
  /**
   * For each type, the last slot of each partition that the reader got before the type was taken back or the feed was
   * read again.
   */
  had: z._default(z.record(z.string(), z.array(z.nullable(slot))), {}),
});

/** Where an answer starts, and what it may give. */
export interface Start {
  readonly places: readonly Place[];
  /** Whether there is any type to give events or erasures of. */
  readonly isWanted: boolean;
  /** Whether a type is refused now, and the reader got its events in this commit of a partition. */
  hasReceived(type: string, partition: number, slot: string): boolean;
  positionAt(places: readonly Place[]): string;
}

const hashOf = (type: string): string => digest(type).slice(0, 10);

/**
 * Starts from the feed's beginning if the position has skipped a type that is now wanted, or if this release cannot
 * read it.
 */
export function startOf(
  after: string | undefined,
  served: readonly string[],
  refused: readonly string[],
): Start {
  const known = parsed(after);
  const types = served.map(hashOf);
  const reached = { ...known.had };
  for (const type of known.types)
    reached[type] = known.places.map((at, index) => later(at?.[0], known.had[type]?.[index]));
  const told = refused.map(hashOf).filter((type) => Object.hasOwn(reached, type));
  const goesOn =
    types.every((type) => known.types.includes(type)) &&
    told.every((type) => known.types.includes(type) || known.told.includes(type));
  const had = Object.fromEntries(
    Object.entries(reached).filter(
      ([type]) => !goesOn || !types.includes(type) || Object.hasOwn(known.had, type),
    ),
  );
  return {
    places: goesOn ? known.places : [],
    isWanted: types.length + told.length > 0,
    hasReceived: (type, partition, at) =>
      told.includes(hashOf(type)) && at <= (reached[hashOf(type)]?.[partition] ?? ''),
    positionAt: (places) => JSON.stringify({ types, told, places, had }),
  };
}

function later(a: string | undefined, b: string | null | undefined): string | null {
  return ((a ?? '') > (b ?? '') ? a : b) ?? null;
}

function parsed(after: string | undefined): z.infer<typeof position> {
  try {
    return position.parse(JSON.parse(after ?? ''));
  } catch {
    return { types: [], told: [], places: [], had: {} };
  }
}
