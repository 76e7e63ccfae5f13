import { type Consumer, type Contract, contract } from '../../core/delivery/index.ts';
import type { CursorId } from '../../core/log/index.ts';
import { definitionOf, type FunctionContext } from '../../core/runtime/index.ts';
import { partitions } from '../../core/store/index.ts';
import type { Projection } from '../../model/views/index.ts';
import { generationCursors } from './cursors.ts';
import type { Table } from './search.ts';

/** What the workers of both kinds of stored view start from. */
export interface Projector extends Pick<Contract, 'open'> {
  readonly projection: Projection;
  readonly consumer: Pick<Consumer, 'cursorsOf' | 'revisits' | 'retryOf'>;
  /** The rows of the cursor's generation. */
  tableOf(cursor: CursorId): Table;
}

export function projector(context: FunctionContext): Projector {
  const { runtime, self } = context;
  const projection = definitionOf<Projection>(context);
  const { open, retryOf } = contract(runtime, self.id, { ...projection, emits: [] });
  const { indexesIn, ...cursors } = generationCursors(context);
  return {
    projection,
    open,
    consumer: { ...cursors, retryOf },
    tableOf: ({ branch = '' }) => ({ rows: partitions.view(self.id, branch), indexes: indexesIn(branch) }),
  };
}
