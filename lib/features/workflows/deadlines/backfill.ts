// A function writes pointers and index entries only for the waits that it was deployed with. So when a deploy adds a
// `waitFor`, a `waitForAny` or a `cancelOn` event, runs cannot find the messages that older code has stored. This job gives
// pointers to the ones that are still on their way. Until it has ended, no run concludes that no message is coming.
import { forwarderOf } from '../../../core/contracts/index.ts';
import { loadCursor, nextDelivery, searchPage, workOnLog } from '../../../core/delivery/index.ts';
import { DEPLOY_MS } from '../../../core/deploy/index.ts';
import type { JobKind, JobStep } from '../../../core/jobs/index.ts';
import { pointerTo } from '../../../core/log/index.ts';
import { distinct } from '../../../core/ports/index.ts';
import {
  type Deployment,
  type Runtime,
  readRegistration,
  registrationKey,
  type SubscriberPlan,
  subscriberOf,
} from '../../../core/runtime/index.ts';
import {
  digest,
  type LogId,
  partitions,
  putEach,
  readRecord,
  updateRecord,
} from '../../../core/store/index.ts';
import type { MessageType } from '../../../model/messages.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { waitsIn, workflowsOf } from '../machine/declared.ts';
import { storedAt } from '../runs/buffer.ts';
import { receiverOf, runKeysOf } from './pending.ts';
import { type BackfillState, listingOf, type WaitRegistration } from './stored.ts';

export const BACKFILL = 'backfill-pointers';

/** Runs get incidents after this long with no progress. It leaves time for the job that follows a rollback to begin. */
export const PATIENCE_MS = DEPLOY_MS + 15 * 60_000;

/** A type that a workflow waits for or is cancelled by. */
export interface Awaited {
  readonly workflow: Workflow;
  readonly type: MessageType;
  /** The subscriber that buffers it for runs. */
  readonly receiver: string;
  readonly listing: string;
}

export function awaitedIn({ app, runtime: { wiring } }: Deployment): Awaited[] {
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

export async function withBackfill(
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

/** The forwarders come first. Otherwise an event could move from a forwarder into a log that was already searched. */
function searchesFor({ wiring }: Runtime, all: readonly Awaited[]): BackfillState {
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
  return { searches: [...first, ...distinct(receivers)], forwarders: first.length, search: 0 };
}

export const backfill: JobKind<unknown, BackfillState> = async (deployment, { id, state }) => {
  const { runtime } = deployment;
  const all = await withBackfill(deployment, (job) => job === id);
  if (all.length === 0) return { finished: true };
  const step = await searchNext(deployment, all, state);
  for (const receiver of distinct(all.map((one) => one.receiver)))
    await updateRecord<WaitRegistration>(runtime, registrationKey(receiver), (stored) => {
      const left = Object.entries(stored?.backfills ?? {}).filter(([, job]) => !step.finished || job !== id);
      const waitUntil = runtime.clock.now() + PATIENCE_MS;
      return stored && { ...stored, backfills: Object.fromEntries(left), waitUntil };
    });
  return step;
};

/** The job's work at once, for a target on which nothing runs during a deploy. */
export async function backfillNow(deployment: Deployment, all: readonly Awaited[]): Promise<void> {
  for (let step: JobStep<BackfillState> = {}; !step.finished; )
    step = await searchNext(deployment, all, step.state);
}

async function searchNext(
  { runtime }: Deployment,
  all: readonly Awaited[],
  state: BackfillState = searchesFor(runtime, all),
): Promise<JobStep<BackfillState>> {
  const { searches, forwarders, search, pass: begun } = state;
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
    if (pass) return { state: { ...state, pass } };
  }
  const next = search + 1;
  // The catalogue must first list the logs that a forwarder has just begun.
  const lists =
    next === forwarders && all.some(({ type }) => runtime.wiring.waits?.[type.type] === 'any-key');
  const waitSeconds = lists ? (runtime.settings.indexLagMs ?? 0) / 1000 : 0;
  return { state: { searches, forwarders, search: next }, finished: next >= searches.length, waitSeconds };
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
