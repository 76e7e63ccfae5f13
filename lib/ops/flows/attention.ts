import { incidentIndex } from '../../core/delivery/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import { OPEN_TASKS } from '../../features/workflows/index.ts';
import type { Attention } from './types.ts';

const LIMIT = 100;

/** Two short reads of an index, so that every page of the console can afford to ask. */
export async function countAttention({ store }: Ports): Promise<Attention> {
  const [incidents, tasks] = await Promise.all([
    store.lookup(...incidentIndex('open'), { limit: LIMIT }),
    store.lookup(...OPEN_TASKS, { limit: LIMIT }),
  ]);
  return { incidents: incidents.items.length, tasks: tasks.items.length, limit: LIMIT };
}
