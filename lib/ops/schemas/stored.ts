import type { ItemKey } from '../../core/ports/index.ts';
import type { Locked } from './lock.ts';

/** The shape in which each event type was last deployed. A type that the app has dropped stays, as its events do. */
export type Shapes = Record<string, Shape>;

export interface Shape extends Locked {
  /** A digest of the `key` option as text. It only tells a deploy when to compare the keys of stored events. */
  readonly keyedBy?: string;
}

export const schemasKey: ItemKey = { pk: 'registry#deploy', sk: 'schemas' };
