import { jsonCopy } from './storable.ts';

/** What aggregates and projections have in common. */
export interface Folding {
  readonly initial: unknown;
}

const frozen = new WeakSet<Folding>();

/**
 * Runs one call of a user's `evolve`, and returns a copy of its result as JSON would bring it back.
 *
 * So the next state shares nothing with `initial`, with another key or with itself, and it is the same whether or not
 * it was stored in between. Every fold does this after every event, or gets the same result from `trackedState`.
 */
export function nextState(definition: Folding, path: string, evolve: () => unknown): unknown {
  if (!frozen.has(definition)) {
    // An `evolve` that changes `initial` itself then fails, instead of passing one key's data to the next.
    freeze(definition.initial);
    frozen.add(definition);
  }
  return jsonCopy(evolve(), path);
}

function freeze(value: unknown): void {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(freeze);
}
