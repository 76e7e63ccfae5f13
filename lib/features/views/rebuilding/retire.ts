import pMap from 'p-map';
import {
  CALLS_AT_ONCE,
  deleteProgress,
  forgetSharedProgress,
  type IncidentRecord,
  incidentIndex,
  type Walk,
  walkOn,
} from '../../../core/delivery/index.ts';
import { resolveIncident } from '../../../core/incidents/index.ts';
import { type ItemKey, limits } from '../../../core/ports/index.ts';
import { type Deployment, readRegistration, type SubscriberPlan } from '../../../core/runtime/index.ts';
import { deletionOf, hitPagesIn, partitions, readRecords, write } from '../../../core/store/index.ts';
import { isBatonError } from '../../../model/errors.ts';
import { type Generation, progressOwnerOf, tracesOf } from '../stored.ts';

/**
 * Deletes one page of a retired generation: first its rows, then its progress. Returns where to continue, or undefined
 * at the end.
 */
export async function deleteSome(
  deployment: Deployment,
  subscriber: SubscriberPlan,
  { id: generation, sharesProgress }: Generation,
  from: Walk | undefined,
): Promise<Walk | undefined> {
  const { runtime } = deployment;
  // Each item is deleted by itself, because a delete in a transaction costs double.
  const remove = (item: ItemKey): Promise<unknown> => write(runtime, deletionOf(runtime, item));
  const walk = from ?? (await logsWithProgress(deployment, subscriber));
  const rows = partitions.view(subscriber.id, generation);
  for (const pk of [rows, tracesOf(rows)]) {
    const page = await runtime.store.query(pk, { limit: limits.pageSize });
    await pMap(page.items, remove, { concurrency: CALLS_AT_ONCE });
    if (page.more) return walk;
  }
  const next = await walkOn(runtime, walk, async (log) => {
    const cursor = { ...log, subscriber: subscriber.id, branch: generation };
    if (sharesProgress) await forgetSharedProgress(runtime, progressOwnerOf(subscriber.id), cursor);
    await write(runtime, [deleteProgress(cursor)]);
  });
  if (next.walk.streams.length > 0) return next.walk;
  await closeIncidents(deployment, subscriber.id, generation);
  return undefined;
}

/** The generation may be from code that followed other streams, or that kept its progress with its rows. */
async function logsWithProgress({ runtime }: Deployment, subscriber: SubscriberPlan): Promise<Walk> {
  const { homes } = await readRegistration(runtime, subscriber);
  const hasItems = (stream: string): boolean => [homes[stream], subscriber.homes[stream]].includes('item');
  return { streams: Object.keys(homes).filter(hasItems) };
}

/** Closes a replaced generation's incidents. If the new generation fails on the same event, it opens its own. */
async function closeIncidents(deployment: Deployment, subscriber: string, generation: string): Promise<void> {
  const index = incidentIndex('open', { subscriber });
  const reason = `Generation ${generation} was replaced`;
  const close = (id: string): Promise<unknown> =>
    resolveIncident(deployment, id, { action: 'retry', by: 'rebuild', reason }).catch((error) => {
      if (!isBatonError(error, 'already-resolved')) throw error;
    });
  for await (const hits of hitPagesIn(deployment.runtime, index, { limit: 100 })) {
    const records = await readRecords<IncidentRecord>(deployment.runtime, hits);
    const own = records.filter(({ value }) => value.lane.branch === generation);
    await pMap(own, ({ value }) => close(value.id), { concurrency: CALLS_AT_ONCE });
  }
}
