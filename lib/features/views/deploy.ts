import { type Job, newJob, putJob, readJob } from '../../core/jobs/index.ts';
import { hasLogs } from '../../core/log/index.ts';
import { streamsOf } from '../../core/planning/index.ts';
import {
  type Deployment,
  type Runtime,
  registrationKey,
  type SubscriberPlan,
} from '../../core/runtime/index.ts';
import {
  CONFLICT,
  partitions,
  putRecord,
  readRecord,
  recordsIn,
  retryOnConflict,
  type Stored,
  tryWrite,
  updateRecord,
} from '../../core/store/index.ts';
import type { Declared } from '../../model/app.ts';
import { type Generation, streamOfRows, type ViewRegistration, withGenerations } from './generations.ts';
import { type AnyProjection, projectionsOf } from './plan.ts';

export interface RebuildParams {
  readonly view: string;
  readonly subscriber: string;
  readonly generation: string;
}

/** Starts to fill each view that is new, or whose code has changed. */
export async function deployViews({ runtime, app }: Deployment): Promise<void> {
  const registered = await recordsIn<ViewRegistration>(runtime, partitions.registry);
  await Promise.all([
    ...projectionsOf(app).map(async (declared) => {
      const [newest] = registered.find(({ key }) => key.sk === declared.id)?.value.generations ?? [];
      if (newest?.fingerprint === fingerprintOf(runtime, declared)) return;
      if (!newest && (await hasNothingToFill(runtime, declared))) await startLive(runtime, declared);
      else await startRebuild(runtime, declared, 'deploy');
    }),
    ...registered
      .filter(({ key, value }) => value.generations?.[0]?.fingerprint && !runtime.wiring.subscribers[key.sk])
      .map(({ key }) => markOutdated(runtime, key.sk)),
  ]);
}

/** Starts a new generation and the job that fills it. If this code is filling one already, that job is returned. */
export function startRebuild(runtime: Runtime, declared: Declared<AnyProjection>, by: string): Promise<Job> {
  const key = registrationKey(declared.id);
  return retryOnConflict(async () => {
    const { value, revision } = (await readRecord(runtime, key)) as Stored<ViewRegistration>;
    const { generations = [] } = value;
    const next = nextGeneration(runtime, declared, generations);
    const building = generations.find(({ status }) => status === 'building');
    const current =
      building?.fingerprint === next.fingerprint && (await readJob(runtime, building.job ?? ''));
    if (current && current.status === 'running') return current;

    const params: RebuildParams = {
      view: declared.definition.name,
      subscriber: declared.id,
      generation: next.id,
    };
    const job = newJob(runtime, 'rebuild', params, by);
    const older = generations.map(
      (old): Generation => (old === building ? { ...old, status: 'retired' } : old),
    );
    const registration = withGenerations(value, [{ ...next, job: job.id }, ...older]);
    const writes = [
      await putRecord(runtime, key, registration, { expect: revision }),
      await putJob(runtime, job, 0),
    ];
    return (await tryWrite(runtime, writes)) ? job : CONFLICT;
  });
}

export async function updateGenerations(
  runtime: Runtime,
  subscriber: string,
  change: (generations: readonly Generation[]) => readonly Generation[],
): Promise<readonly Generation[]> {
  const updated = await updateRecord<ViewRegistration>(
    runtime,
    registrationKey(subscriber),
    (stored) => stored && withGenerations(stored, change(stored.generations ?? [])),
  );
  return updated?.generations ?? [];
}

function fingerprintOf({ wiring }: Runtime, { id }: Declared): string {
  return wiring.subscribers[id]?.fingerprint ?? '';
}

function nextGeneration(
  runtime: Runtime,
  declared: Declared<AnyProjection>,
  [newest]: readonly Generation[],
): Generation {
  const { definition } = declared;
  return {
    id: String(Number(newest?.id ?? 0) + 1),
    status: 'building',
    fingerprint: fingerprintOf(runtime, declared),
    indexes: definition.kind === 'projection' ? definition.indexes : [],
    rowsOf: streamOfRows(runtime.wiring.subscribers[declared.id] as SubscriberPlan),
  };
}

async function hasNothingToFill(runtime: Runtime, { definition }: Declared<AnyProjection>): Promise<boolean> {
  if (definition.kind === 'external-projection' && definition.activate) return false;
  const found = await Promise.all(streamsOf(definition.on).map((stream) => hasLogs(runtime, stream)));
  return !found.includes(true);
}

async function startLive(runtime: Runtime, declared: Declared<AnyProjection>): Promise<void> {
  await updateGenerations(runtime, declared.id, (generations) =>
    generations.length > 0 ? generations : [{ ...nextGeneration(runtime, declared, []), status: 'live' }],
  );
}

/** A view that left the app misses events from now on, so it is rebuilt if it comes back. */
async function markOutdated(runtime: Runtime, subscriber: string): Promise<void> {
  await updateGenerations(runtime, subscriber, (all) => all.map((old) => ({ ...old, fingerprint: '' })));
}
