// Decides when the index of subjects must be built again from the start.

import { type Deployment, settleMs } from '../../core/runtime/index.ts';
import {
  digest,
  newToken,
  putRecord,
  readRecord,
  recordsIn,
  updateRecord,
  write,
} from '../../core/store/index.ts';
import { routesToRuns } from '../../features/workflows/index.ts';
import { personalTypes } from './messages.ts';
import { viewKeyings } from './reply-index.ts';
import { INDEXING, type Indexing, indexingKey, type Mark } from './stored.ts';

/** Has the next erasure index everything, for when logs or subjects have appeared that the marks would skip. */
export async function indexAgain(deployment: Deployment, changes: Partial<Indexing> = {}): Promise<void> {
  const { runtime } = deployment;
  const stored = await readRecord<Indexing>(runtime, indexingKey);
  const indexing: Indexing = {
    declared: '',
    settledAt: 0,
    ...stored?.value,
    ...changes,
    epoch: newToken(runtime),
  };
  await write(runtime, [await putRecord(runtime, indexingKey, indexing)]);
}

/** Indexes again if the declarations have changed, if a route to runs or rows has gone, or if the clock has been set back behind a mark. */
export async function checkIndex(deployment: Deployment): Promise<void> {
  const { runtime, app } = deployment;
  const types = [...personalTypes(app).values()];
  const stored = (await readRecord<Indexing>(runtime, indexingKey))?.value;
  if (!stored && types.length === 0) return;
  const declared = digest(
    ...types.map(({ type, version, personal }) => `${type} ${version} ${String(personal?.subject)}`).sort(),
  );
  const now = runtime.clock.now();
  const routes = [...routesToRuns(app), ...viewKeyings(runtime)];
  if (declared !== stored?.declared || stored.routes?.some((route) => !routes.includes(route)))
    return indexAgain(deployment, {
      declared,
      routes,
      settledAt: runtime.settings.stopsBeforeDeploy ? 0 : now + settleMs(deployment),
    });
  if (routes.length > (stored.routes?.length ?? 0))
    await updateRecord<Indexing>(runtime, indexingKey, (indexing) => indexing && { ...indexing, routes });
  const marks = await recordsIn<Partial<Mark>>(runtime, INDEXING);
  if (marks.some(({ value: { epoch, time = 0 } }) => epoch === stored.epoch && time > now))
    await indexAgain(deployment);
}
