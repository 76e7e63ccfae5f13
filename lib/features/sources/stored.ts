// What a deploy stores of the app's sources.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.

import type { ItemKey } from '../../core/ports/index.ts';

export interface DeployedSource {
  /** A digest of its `bus` and `pattern`. */
  readonly rule: string;
  /** A digest of its `idOf` as text. It only tells a deploy when to compare the ids of stored events. */
  readonly idOf: string;
}

/** By id. A source that has left the app stays until it is given up, as the ids of its events do. */
export type DeployedSources = Readonly<Record<string, DeployedSource>>;

export const sourcesKey: ItemKey = { pk: 'registry#deploy', sk: 'sources' };
