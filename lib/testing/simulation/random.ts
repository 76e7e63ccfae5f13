/** Random choices that are the same each time a seed runs. */
export interface Random {
  /** Returns a number that is at least 0 and less than 1. */
  next(): number;
  /** Returns a whole number from `min` to `max`, both included. */
  int(min: number, max: number): number;
  /** Returns true with this probability, from 0 to 1. */
  chance(probability: number): boolean;
  /** Returns one of the values. */
  pick<T>(values: readonly T[]): T;
}

const PURPOSES = ['faults', 'scenario', 'wiring'] as const;

/** Each `purpose` has a sequence of its own. The generator is SplitMix32. */
export function seededRandom(seed: number, purpose: (typeof PURPOSES)[number]): Random {
  let state = mix(mix(seed) + PURPOSES.indexOf(purpose));
  const next = (): number => {
    state = (state + 0x9e3779b9) | 0;
    return mix(state) / 2 ** 32;
  };
  const int = (min: number, max: number): number => min + Math.floor(next() * (max - min + 1));
  return {
    next,
    int,
    chance: (probability) => probability > 0 && next() < probability,
    pick: <T>(values: readonly T[]) => values[int(0, values.length - 1)] as T,
  };
}

function mix(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x21f0aaad);
  const second = Math.imul(first ^ (first >>> 15), 0x735a2d97);
  return (second ^ (second >>> 15)) >>> 0;
}
