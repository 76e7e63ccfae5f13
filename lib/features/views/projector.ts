import type { Consumer } from '../../core/delivery/consumer.ts';
import { type Contract, contract } from '../../core/delivery/outcome.ts';
import type { LaneId } from '../../core/log/wake.ts';
import { definitionOf, type RoleContext } from '../../core/runtime/runtime.ts';
import { partitions } from '../../core/store/keys.ts';
import type { Projection } from '../../model/views/index.ts';
import { generationLanes } from './cursors.ts';
import type { Table } from './search.ts';

/** What the workers of both kinds of stored view start from. */
export interface Projector extends Pick<Contract, 'open'> {
  readonly projection: Projection;
  readonly consumer: Pick<Consumer, 'lanesOf' | 'revisits' | 'retryOf'>;
  /** The rows of the lane's generation. */
  tableOf(lane: LaneId): Table;
}

export function projector(context: RoleContext): Projector {
  const { runtime, self } = context;
  const projection = definitionOf<Projection>(context);
  const { open, retryOf } = contract(runtime, self.id, { ...projection, emits: [] });
  const { indexesIn, ...lanes } = generationLanes(context);
  return {
    projection,
    open,
    consumer: { ...lanes, retryOf },
    tableOf: ({ branch = '' }) => ({ rows: partitions.view(self.id, branch), indexes: indexesIn(branch) }),
  };
}
