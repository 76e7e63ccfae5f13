import { incidentIndex } from '../../../core/delivery/stored.ts';
import { FORMAT, newToken } from '../../../core/store/items.ts';
import { emitMetric } from '../monitor.ts';
import { HEARTBEAT, namingFromEnvironment } from '../naming.ts';
import { systemBase } from '../runtime.ts';
import { dynamoStore } from '../store.ts';
import { type Handler, lambda } from './lambda.ts';

/** The count stops here, so that a flood of incidents does not make it slow and expensive. */
const MOST_COUNTED = 1000;

/** Runs once a minute. It publishes the number of open incidents, and writes the heartbeat for the relay. */
export function create(): Handler<unknown> {
  const naming = namingFromEnvironment();
  const store = dynamoStore(naming, systemBase);
  return lambda(async () => {
    const { items } = await store.lookup(...incidentIndex('open'), { limit: MOST_COUNTED });
    emitMetric(naming, 'OpenIncidents', items.length);
    await store.write([
      { put: { ...HEARTBEAT, format: FORMAT, token: newToken(systemBase), wakeups: '[]' } },
    ]);
  });
}
