import { type Job, newJob, putJob, readJob } from '../../core/jobs/index.ts';
import { hasLogs } from '../../core/log/index.ts';
import { streamsOf } from '../../core/planning/index.ts';
import { required } from '../../core/ports/index.ts';
import { type Deployment, type Runtime, registrationKey } from '../../core/runtime/index.ts';
import {
  CONFLICT,
  partitions,
  putRecord,
  readRecord,
  recordsIn,
  retryOnConflict,
  tryWrite,
  updateRecord,
} from '../../core/store/index.ts';
import type { Declared } from '../../model/app.ts';
import { streamOfRows, subscriberOfView } from './generations.ts';
import { shardsFor } from './indexes.ts';
import { type AnyProjection, projectionsOf } from './planning/plan.ts';
import {
  type Generation,
  generationsIn,
  type RebuildParams,
  type ViewRegistration,
  withGenerations,
} from './stored.ts';

/** Starts to fill each view that is new, or whose code has changed. */
export async function deployViews({ runtime, app }: Deployment): Promise<void> {
  const registered = await recordsIn<ViewRegistration>(runtime, partitions.registry);
  await Promise.all([
    ...projectionsOf(app).map(async (declared) => {
      const [newest] = generationsIn(registered.find(({ key }) => key.sk === declared.id)?.value);
      const first: Generation = { ...nextGeneration(runtime, declared.definition), status: 'live' };
      if (newest?.fingerprint === first.fingerprint) return;
      if (newest || (await needsFilling(runtime, declared))) await startRebuild(runtime, declared, 'deploy');
      else await updateGenerations(runtime, declared.id, (all) => (all.length > 0 ? all : [first]));
    }),
    ...registered
      .filter(({ key, value }) => value.generations?.[0]?.fingerprint && !runtime.wiring.subscribers[key.sk])
      .map(({ key }) => markOutdated(runtime, key.sk)),
  ]);
}

/**
 * Starts a new generation and the job that fills it. If this code is filling one already, and its number is above
 * `newerThan`, that job is returned.
 */
export function startRebuild(
  runtime: Runtime,
  declared: Declared<AnyProjection>,
  by: string,
  newerThan = 0,
): Promise<Job> {
  const { id, definition } = declared;
  const key = registrationKey(id);
  return retryOnConflict(async () => {
    const { value, revision } = required(await readRecord<ViewRegistration>(runtime, key), `the view ${id}`);
    const generations = generationsIn(value);
    const next = nextGeneration(runtime, definition, generations[0]);
    const building = generations.find(({ status }) => status === 'building');
    const current =
      building?.fingerprint === next.fingerprint &&
      Number(building.id) > newerThan &&
      (await readJob(runtime, building.job ?? ''));
    if (current && current.status === 'running') return current;

    const params: RebuildParams = { view: definition.name, subscriber: id, generation: next.id };
    const job = newJob(runtime, 'rebuild', params, by);
    const older = generations.map(
      (old): Generation => (old === building ? { ...old, status: 'retired' } : old),
    );
    const registration = withGenerations(value, [{ ...next, job: job.id }, ...older]);
    const put = await putRecord(runtime, key, registration, { expect: revision });
    return (await tryWrite(runtime, [put, await putJob(runtime, job, 0)])) ? job : CONFLICT;
  });
}

export async function updateGenerations(
  runtime: Runtime,
  subscriber: string,
  change: (generations: readonly Generation[]) => readonly Generation[],
): Promise<void> {
  await updateRecord<ViewRegistration>(
    runtime,
    registrationKey(subscriber),
    (stored) => stored && withGenerations(stored, change(generationsIn(stored))),
  );
}

function nextGeneration(runtime: Runtime, definition: AnyProjection, newest?: Generation): Generation {
  const subscriber = subscriberOfView(runtime, definition.name);
  const indexes = definition.kind === 'projection' ? definition.indexes : [];
  return {
    id: String(Number(newest?.id ?? 0) + 1),
    status: 'building',
    fingerprint: subscriber.fingerprint ?? '',
    indexes,
    shards: runtime.settings.spreadsIndexes ? indexes.map(shardsFor) : undefined,
    rowsOf: streamOfRows(subscriber),
    sharesProgress: subscriber.sharedProgress && true,
  };
}

/** A new view with no events can go live at once, unless it has an `activate` hook, which only a rebuild runs. */
async function needsFilling(runtime: Runtime, { definition }: Declared<AnyProjection>): Promise<boolean> {
  if (definition.kind === 'external-projection' && definition.activate) return true;
  const found = await Promise.all(streamsOf(definition.on).map((stream) => hasLogs(runtime, stream)));
  return found.includes(true);
}

/** A view that left the app misses events from now on, so it is rebuilt if it comes back. */
async function markOutdated(runtime: Runtime, subscriber: string): Promise<void> {
  await updateGenerations(runtime, subscriber, (all) => all.map((old) => ({ ...old, fingerprint: '' })));
}
