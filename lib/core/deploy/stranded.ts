// The old version keeps running between a deploy's check and its end. So it can still send a message to a subscriber
// that is being removed, or from a log that its receiver is about to stop reading. A job looks for those afterwards.

import { PermanentError } from '../../model/errors.ts';
import { searchPage } from '../delivery/reconciling/open-logs.ts';
import { workOnLog } from '../delivery/reconciling/sweep-logs.ts';
import type { Pass } from '../delivery/stored-marks.ts';
import { type JobKind, newJob, putJob } from '../jobs/job.ts';
import { STRANDED } from '../ports/ports.ts';
import type { SubscriberPlan, Wiring } from '../runtime/plan.ts';
import { readRegistration, subscriberOf } from '../runtime/registry.ts';
import type { Deployment } from '../runtime/runtime.ts';
import { write } from '../store/items.ts';
import type { LogId } from '../store/keys.ts';
import { isRetired } from './losses.ts';
import { oldVersionRuns, type Unfinished, unfinishedOn } from './unfinished.ts';

export const FIND_STRANDED = 'find-stranded';

/** The wait before each search. The first outlasts an index's lag, and the second the longest invocation of the old version. */
const WAIT_SECONDS = [120, 900];

interface Params {
  /** As it was before the deploy. */
  readonly subscriber: SubscriberPlan;
  readonly types: readonly string[];
}

interface State {
  readonly search: number;
  readonly stream?: string;
  readonly pass?: Pass;
}

/** A receiver that still reads the log needs no search, because it opens an incident for a type that it has dropped. */
export async function watchForStranded({ runtime, app }: Deployment, before: Wiring): Promise<void> {
  if (!oldVersionRuns(runtime)) return;
  for (const subscriber of Object.values(before.subscribers).filter(({ input }) => input === 'sends')) {
    const types = subscriber.on.filter((type) => !isRetired(app, subscriber.id, type));
    if (types.length === 0 || streamsLeft(runtime.wiring, subscriber).length === 0) continue;
    const job = newJob(runtime, FIND_STRANDED, { subscriber, types } satisfies Params, 'deploy');
    await write(runtime, [await putJob(runtime, job, 0, WAIT_SECONDS[0])]);
  }
}

/** Fails, and reports it, if a message waits where nothing reads it. */
export const findStranded: JobKind<Params, State> = async (
  { runtime },
  { params, state = { search: 0 } },
) => {
  const { subscriber, types } = params;
  const [stream, following] = streamsLeft(runtime.wiring, subscriber).filter(
    (name) => name >= (state.stream ?? ''),
  );
  if (stream === undefined) return searchAgain(state);
  const registration = await readRegistration(runtime, subscriber);
  const found: Unfinished[] = [];
  const visit = async (log: LogId): Promise<boolean> => {
    const { hasWork } = await workOnLog(
      runtime,
      subscriber,
      { ...log, subscriber: subscriber.id },
      registration,
    );
    if (hasWork)
      found.push(
        ...(await unfinishedOn(runtime, subscriber, log, registration, (_, type) => types.includes(type))),
      );
    return hasWork;
  };
  const begun = stream === state.stream ? state.pass : undefined;
  const pass = await searchPage(runtime, { subscriber, registration, stream, visit }, begun);
  if (found[0]) {
    runtime.monitor.report(STRANDED, { subscriber: subscriber.id, stream });
    throw new PermanentError('unsafe-deploy', describe(found[0]));
  }
  const next = pass ? stream : following;
  return next === undefined ? searchAgain(state) : { state: { search: state.search, stream: next, pass } };
};

function searchAgain({ search }: State): Awaited<ReturnType<typeof findStranded>> {
  const waitSeconds = WAIT_SECONDS[search + 1];
  return { state: { search: search + 1 }, waitSeconds, finished: waitSeconds === undefined };
}

function streamsLeft(wiring: Wiring, old: SubscriberPlan): string[] {
  const homes = subscriberOf(wiring, old.id)?.homes ?? {};
  return Object.keys(old.homes)
    .filter((stream) => !Object.hasOwn(homes, stream))
    .sort();
}

function describe({ cursor: { id }, delivery: { envelope } }: Unfinished): string {
  return `${envelope.type} for key ${JSON.stringify(envelope.key)} was sent during a deploy after which ${id.subscriber} no longer reads ${id.stream}, and there may be more. They are still stored. To have them carried out, put the handler and the sender back, deploy, and run \`baton reconcile ${id.subscriber}\`.`;
}
