import { incidentIndex } from '../../../core/delivery/incident.ts';
import { FORMAT, newToken } from '../../../core/store/items.ts';
import { emitMetric } from '../monitor.ts';
import { systemBase } from '../runtime.ts';
import { HEARTBEAT, siteFromEnvironment } from '../site.ts';
import { dynamoStore } from '../store.ts';
import { type Handler, lambda } from './lambda.ts';

/** The count stops here, so that a flood of incidents does not make it slow and dear. */
const MOST_COUNTED = 1000;

/** Publishes, once a minute, what no AWS service counts. */
export function create(): Handler<unknown> {
  const site = siteFromEnvironment();
  const store = dynamoStore(site, systemBase);
  return lambda(async () => {
    const { items } = await store.lookup(...incidentIndex('open'), { limit: MOST_COUNTED });
    emitMetric(site, 'OpenIncidents', items.length);
    await store.write([
      { put: { ...HEARTBEAT, format: FORMAT, token: newToken(systemBase), wakeups: '[]' } },
    ]);
  });
}
