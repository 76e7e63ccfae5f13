// What a deploy stores. Each subscriber's registration is in ../runtime/registry.ts.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.

import type { ItemKey, Ports } from '../ports/ports.ts';
import type { Wiring } from '../runtime/plan.ts';
import { readValue } from '../store/records.ts';

/** What the store remembers of the last deploy that finished. */
export interface Deployed {
  readonly wiring: Wiring;
  /** Subscribers of earlier deploys. Their progress is still stored, so their ids keep their meaning. */
  readonly removed: Wiring['subscribers'];
  /** The last handler of each command that has left the app, unless it was given up. It remembers their requests. */
  readonly lastHandlers?: Readonly<Record<string, string>>;
  /** The streams of earlier deploys, whose events are still stored. */
  readonly streams?: readonly string[];
  /** Its functions make entries in the activity index. A deploy of 0.1.0, as in a rollback, leaves this out. */
  readonly listsActivity?: boolean;
  /** The longest `settleMs` of any deploy so far. 0.1.0 leaves it out. */
  readonly settleMs?: number;
  /** When the first deploy since then began to change functions and rules. */
  readonly changingSince?: number;
}

export const deployedKey: ItemKey = { pk: 'registry#deploy', sk: '-' };

export async function readDeployed(ports: Ports): Promise<Deployed | undefined> {
  return readValue<Deployed>(ports, deployedKey);
}

export async function pastStreams(ports: Ports): Promise<readonly string[]> {
  return (await readDeployed(ports))?.streams ?? [];
}

/**
 * It says that a subscriber may have corrections, or a workflow ended runs or early messages, where nothing else shows
 * that. They came with an import, or from a repair delegate that has left the app.
 */
export function noteKey(kind: 'corrections' | 'runs', name: string): ItemKey {
  return { pk: 'registry#notes', sk: `${kind}#${name}` };
}

/** Holds the `Pass` in which the search for a subscriber's unfinished messages ran out of time. */
export function pausedSearchKey(subscriber: string, stream: string): ItemKey {
  return { pk: 'registry#searches', sk: `${subscriber}#${stream}` };
}
