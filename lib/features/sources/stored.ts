// What a deploy stores of the app's sources.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.

import type { ItemKey } from '../../core/ports/index.ts';

export interface DeployedSource {
  /** A digest of its `bus` and `pattern`. */
  readonly rule: string;
  /** Its `idOf` gives the bus's id. Any other source stores an event under that id only if `idOf` fails on it. */
  readonly usesBusIds: boolean;
  /** The events from this time on have the ids that its `idOf` gives. */
  readonly since: number;
}

/** By id. A source that has left the app stays until it is given up, as the ids of its events do. */
export type DeployedSources = Readonly<Record<string, DeployedSource>>;

export const sourcesKey: ItemKey = { pk: 'registry#deploy', sk: 'sources' };
