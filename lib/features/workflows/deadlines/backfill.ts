// A function writes pointers and index entries only for the waits that it was deployed with. So when a deploy adds a
// wait, a race or a `cancelOn` event, what older code has stored could not be found. A job gives pointers to those of its
// messages that have not arrived, and until then no run decides that none is on its way.
import { forwarderOf } from '../../../core/contracts/index.ts';
import { loadCursor, nextDelivery, searchPage, workOnLog } from '../../../core/delivery/index.ts';
import { oldVersionRuns, readDeployed } from '../../../core/deploy/index.ts';
import { type JobKind, type JobStep, newJob, putJob } from '../../../core/jobs/index.ts';
import { pointerTo } from '../../../core/log/index.ts';
import { distinct } from '../../../core/ports/index.ts';
import {
  type Deployment,
  type Runtime,
  readRegistration,
  registrationKey,
  type SubscriberPlan,
  settleMs,
  subscriberOf,
} from '../../../core/runtime/index.ts';
import {
  digest,
  type LogId,
  partitions,
  putEach,
  readRecord,
  updateRecord,
  write,
} from '../../../core/store/index.ts';
import type { MessageType } from '../../../model/messages.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { waitsIn, workflowsOf } from '../machine/declared.ts';
import { storedAt } from '../runs/buffer.ts';
import { receiverOf, runKeysOf } from './pending.ts';
import { type BackfillParams, type BackfillState, listingOf, type WaitRegistration } from './stored.ts';

export const BACKFILL = 'backfill-pointers';

/** A type that a workflow waits for or is cancelled by. */
interface Awaited {
  readonly workflow: Workflow;
  readonly type: MessageType;
  /** The subscriber that buffers it for runs. */
  readonly receiver: string;
  readonly listing: string;
}

function awaitedIn({ app, runtime: { wiring } }: Deployment): Awaited[] {
  return workflowsOf(app).flatMap(({ id, definition: workflow }) =>
    distinct([...waitsIn(workflow).flatMap(({ types }) => types), ...(workflow.cancelOn ?? [])]).map(
      (type) => ({
        workflow,
        type,
        receiver: receiverOf(id, type),
        listing: listingOf(wiring, workflow.name, type.type),
      }),
    ),
  );
}

/** Those that the deployed version can store, and does not list in the way that the new one needs. */
async function addedBy(deployment: Deployment): Promise<Awaited[]> {
  const all = awaitedIn(deployment);
  const before = all.length > 0 ? (await readDeployed(deployment.runtime))?.wiring : undefined;
  return all.filter(
    ({ workflow, type: { kind, type }, listing }) =>
      before &&
      Object.hasOwn(kind === 'event' ? before.events : before.commands, type) &&
      listingOf(before, workflow.name, type) !== listing,
  );
}

async function withBackfill(
  deployment: Deployment,
  test: (job: string | null | undefined) => boolean,
): Promise<Awaited[]> {
  const found: Awaited[] = [];
  for (const one of awaitedIn(deployment)) {
    const stored = await readRecord<WaitRegistration>(deployment.runtime, registrationKey(one.receiver));
    if (test(stored?.value.backfills?.[one.listing])) found.push(one);
  }
  return found;
}

type Backfills = NonNullable<WaitRegistration['backfills']>;

/** A receiver that is not registered yet has no runs before the deploy ends. */
async function changeBackfills(
  runtime: Runtime,
  receiver: string,
  change: (backfills: Backfills) => Backfills,
): Promise<void> {
  await updateRecord<WaitRegistration>(runtime, registrationKey(receiver), (stored) => {
    const backfills = change(stored?.backfills ?? {});
    return stored && { ...stored, backfills: Object.keys(backfills).length > 0 ? backfills : undefined };
  });
}

async function note(runtime: Runtime, all: readonly Awaited[], job: string | null): Promise<void> {
  for (const { receiver, listing } of all)
    await changeBackfills(runtime, receiver, (backfills) => ({ ...backfills, [listing]: job }));
}

/** Runs before any function is changed, because a workflow may get its new code before the writers get theirs. */
export async function announceBackfill(deployment: Deployment): Promise<void> {
  const { runtime } = deployment;
  if (oldVersionRuns(runtime)) await note(runtime, await addedBy(deployment), null);
}

/** The job also takes over from that of an earlier deploy, which may have failed. */
export async function startBackfill(deployment: Deployment): Promise<void> {
  const { runtime } = deployment;
  const all = await addedBy(deployment);
  if (oldVersionRuns(runtime)) all.push(...(await withBackfill(deployment, (job) => job !== undefined)));
  if (all.length === 0) return;
  const params = searchesFor(runtime, all);
  if (oldVersionRuns(runtime)) {
    const job = newJob(runtime, BACKFILL, params, 'deploy');
    await write(runtime, [await putJob(runtime, job, 0, settleMs(deployment) / 1000)]);
    return note(runtime, all, job.id);
  }
  for (let step: JobStep<BackfillState> = {}; !step.finished; )
    step = await searchNext(deployment, all, params, step.state);
}

/** The forwarders come first. Otherwise an event could move from a forwarder into a log that was already searched. */
function searchesFor({ wiring }: Runtime, all: readonly Awaited[]): BackfillParams {
  const streamsOf = (id: string): string[] =>
    Object.keys(subscriberOf(wiring, id)?.homes ?? {}).map((stream) => `${id} ${stream}`);
  const forwarders = all.flatMap(({ type }) => (type.kind === 'event' ? forwarderOf(type.domain) : []));
  // A run reads the log of its own key itself.
  const receivers = all.flatMap(({ type, receiver }) =>
    type.kind === 'command'
      ? streamsOf(receiver)
      : wiring.waits?.[type.type] === 'any-key'
        ? `${receiver} ${type.stream}`
        : [],
  );
  const first = distinct(forwarders.flatMap(streamsOf));
  return { searches: [...first, ...distinct(receivers)], forwarders: first.length };
}

export const backfill: JobKind<BackfillParams, BackfillState> = async (deployment, { id, params, state }) => {
  const all = await withBackfill(deployment, (job) => job === id);
  if (all.length === 0) return { finished: true };
  const step = await searchNext(deployment, all, params, state);
  for (const receiver of step.finished ? distinct(all.map((one) => one.receiver)) : [])
    await changeBackfills(deployment.runtime, receiver, (backfills) =>
      Object.fromEntries(Object.entries(backfills).filter(([, job]) => job !== id)),
    );
  return step;
};

async function searchNext(
  { runtime }: Deployment,
  all: readonly Awaited[],
  { searches, forwarders }: BackfillParams,
  { search, pass: begun }: BackfillState = { search: 0 },
): Promise<JobStep<BackfillState>> {
  const [id = '', stream = ''] = searches[search]?.split(' ') ?? [];
  const subscriber = subscriberOf(runtime.wiring, id);
  if (subscriber && Object.hasOwn(subscriber.homes, stream)) {
    const registration = await readRegistration(runtime, subscriber);
    const wanted = all.filter(({ receiver }) => search < forwarders || receiver === id);
    const visit = async (log: LogId): Promise<boolean> => {
      const { hasWork } = await workOnLog(runtime, subscriber, { ...log, subscriber: id }, registration);
      if (hasWork) await pointAtBacklog(runtime, subscriber, registration, log, wanted);
      return hasWork;
    };
    const pass = await searchPage(runtime, { subscriber, registration, stream, visit }, begun);
    if (pass) return { state: { search, pass } };
  }
  const next = search + 1;
  // The catalogue must first list the logs that a forwarder has just begun.
  const lists =
    next === forwarders && all.some(({ type }) => runtime.wiring.waits?.[type.type] === 'any-key');
  const waitSeconds = lists ? (runtime.settings.indexLagMs ?? 0) / 1000 : 0;
  return { state: { search: next }, finished: next >= searches.length, waitSeconds };
}

async function pointAtBacklog(
  runtime: Runtime,
  subscriber: SubscriberPlan,
  registration: WaitRegistration,
  log: LogId,
  wanted: readonly Awaited[],
): Promise<void> {
  const cursor = await loadCursor(runtime, subscriber, { ...log, subscriber: subscriber.id });
  while (await nextDelivery(runtime, cursor, registration)) {
    const pointers = cursor.pending.splice(0).flatMap((delivery) =>
      wanted
        .filter(({ type }) => type.type === delivery.envelope.type)
        .flatMap(({ workflow, type }) =>
          runKeysOf(workflow, type, delivery).map((key) => {
            const list = { workflow: workflow.name, type: type.type, name: digest(key) };
            const commit = { pk: partitions.log(log), sk: delivery.slot };
            return pointerTo(runtime, list, commit, storedAt(delivery));
          }),
        ),
    );
    await putEach(runtime, pointers);
  }
}
