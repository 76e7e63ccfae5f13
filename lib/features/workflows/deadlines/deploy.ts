// A deploy's steps for a changed `waitFor`, `waitForAny` or `cancelOn`: it tells runs to wait, and starts the backfill.
import { isDeepStrictEqual } from 'node:util';
import { DEPLOY_MS, oldVersionRuns, readDeployed } from '../../../core/deploy/index.ts';
import { newJob, putJob } from '../../../core/jobs/index.ts';
import { distinct } from '../../../core/ports/index.ts';
import { type Deployment, type Runtime, registrationKey, settleMs } from '../../../core/runtime/index.ts';
import { updateRecord, write } from '../../../core/store/index.ts';
import { workflowsOf } from '../machine/declared.ts';
import { listenerOf } from '../runs/names.ts';
import { type Awaited, awaitedIn, BACKFILL, backfillNow, PATIENCE_MS, withBackfill } from './backfill.ts';
import { isIndexedBy, listingOf, type WaitRegistration } from './stored.ts';

/** For a stage that has not recorded its timeouts: Lambda's longest invocation, and time for the indexes. */
const LONGEST_SETTLE_MS = 17 * 60_000;

type Notes = Required<Pick<WaitRegistration, 'listings' | 'backfills'>>;

/**
 * The awaited types that the deployed version can store, but does not make findable in the way that the new version
 * needs.
 */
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

/**
 * Runs before any function is changed, because a workflow and the writers get their new code in any order.
 * If the deploy removes a wait, the new writers stop listing its messages, and code that is rolled back would miss them.
 * So this also starts a job that backfills those messages unless the deploy ends.
 */
export async function announceBackfill(deployment: Deployment): Promise<void> {
  const { runtime } = deployment;
  if (!oldVersionRuns(runtime)) return;
  const [all, added] = [awaitedIn(deployment), await addedBy(deployment)];
  let afterRollback: Promise<string> | undefined;
  for (const receiver of await receiversIn(deployment))
    await changeNotes(runtime, receiver, async ({ listings, backfills }) => {
      const own = listingsOf(all, receiver);
      const dropped = listings.filter((one) => !own.includes(one) && !isIndexedBy(runtime.wiring, one));
      if (dropped.length > 0) afterRollback ??= startJobIn(runtime, DEPLOY_MS);
      const forDropped = afterRollback && noted(dropped, await afterRollback);
      return {
        listings: distinct([...listings, ...own]),
        backfills: { ...backfills, ...noted(listingsOf(added, receiver), null), ...forDropped },
      };
    });
}

/** The job also takes over from that of an earlier deploy, which may have failed. */
export async function startBackfill(deployment: Deployment): Promise<void> {
  const { runtime } = deployment;
  const all = awaitedIn(deployment);
  const due = [
    ...(await addedBy(deployment)),
    ...(await withBackfill(deployment, (job) => job !== undefined)),
  ];
  let job: string | undefined;
  if (due.length > 0 && oldVersionRuns(runtime)) {
    // An old invocation has the timeout that it was deployed with.
    const before = (await readDeployed(runtime))?.settleMs ?? LONGEST_SETTLE_MS;
    job = await startJobIn(runtime, Math.max(before, settleMs(deployment)));
  } else if (due.length > 0) await backfillNow(deployment, due);
  for (const receiver of await receiversIn(deployment))
    await changeNotes(runtime, receiver, async () => ({
      listings: listingsOf(all, receiver),
      backfills: job ? noted(listingsOf(due, receiver), job) : {},
    }));
}

/** The subscribers that may buffer messages for runs, in the new version or in the deployed one. */
async function receiversIn({ app, runtime }: Deployment): Promise<string[]> {
  const { waits = {}, subscribers = {} } = (await readDeployed(runtime))?.wiring ?? {};
  const former = Object.values(subscribers).filter(({ on }) => on.some((type) => Object.hasOwn(waits, type)));
  const gone = former.filter(({ id }) => !Object.hasOwn(runtime.wiring.subscribers, id));
  return distinct([
    ...workflowsOf(app).flatMap(({ id }) => [id, listenerOf(id)]),
    ...gone.map(({ id }) => id),
  ]);
}

function listingsOf(all: readonly Awaited[], receiver: string): string[] {
  return distinct(all.filter((one) => one.receiver === receiver).map(({ listing }) => listing));
}

function noted(listings: readonly string[], job: string | null): Notes['backfills'] {
  return Object.fromEntries(listings.map((listing) => [listing, job]));
}

async function startJobIn(runtime: Runtime, ms: number): Promise<string> {
  const job = newJob(runtime, BACKFILL, {}, 'deploy');
  await write(runtime, [await putJob(runtime, job, 0, ms / 1000)]);
  return job.id;
}

/** A receiver that is not registered yet has no runs before the deploy ends. */
async function changeNotes(
  runtime: Runtime,
  receiver: string,
  change: (notes: Notes) => Promise<Notes>,
): Promise<void> {
  await updateRecord<WaitRegistration>(runtime, registrationKey(receiver), async (stored) => {
    if (!stored) return undefined;
    const { listings, backfills } = stored;
    const next = await change({ listings: listings ?? [], backfills: backfills ?? {} });
    // A deploy that is tried again finds its notes already there, and runs must wait for it anew.
    const awaitsDeploy = Object.values(next.backfills).includes(null);
    if (!awaitsDeploy && isDeepStrictEqual(next, { listings, backfills })) return undefined;
    return { ...stored, ...next, waitUntil: runtime.clock.now() + PATIENCE_MS };
  });
}
