import type { ItemKey } from '../../core/ports/index.ts';
import type { Lock } from './lock.ts';

/** The shape in which each event type was last deployed. A type that the app has dropped stays, as its events do. */
export type Shapes = Lock['events'];

export const schemasKey: ItemKey = { pk: 'registry#deploy', sk: 'schemas' };
