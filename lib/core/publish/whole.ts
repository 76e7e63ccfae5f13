import { limits } from '../ports/limits.ts';
import type { ItemKey } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { Unavailable } from '../ports/unavailable.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { newLongToken } from '../store/items.ts';
import { HotKey } from './append.ts';
import type { Receipt } from './publication.ts';
import { logsOf, publishTogether, receiptsOf, sizeOf } from './publish.ts';
import { assertNoConflict, type Outcome, repeatsIn } from './repeats.ts';
import { claimedInRuns } from './runs.ts';
import { publishAhead, publishStaged, readRequests, stage } from './staged.ts';
import type { Claim, Publication } from './stored.ts';

/** A transaction on more logs than this would too often lose a race for one of them. */
const LOGS_PER_TRANSACTION = 25;

/** How long a request publishes its own parts. API Gateway ends it after 29 seconds. */
const PUBLISH_MS = 15_000;

export interface WholeRequest {
  readonly source: string;
  readonly publications: readonly Publication[];
  /** Staged requests that this one must not overtake. */
  readonly earlier?: readonly ItemKey[];
}

/**
 * Stores all of a request or none of it. Returns the receipts once the events are in their logs,
 * or undefined if the request is staged and a job is publishing the rest.
 */
export async function storeWhole(
  runtime: Runtime,
  { source, publications, earlier = [] }: WholeRequest,
): Promise<Receipt[] | undefined> {
  const deadline = runtime.clock.now() + PUBLISH_MS;
  const outcomes = await repeatsIn(runtime, publications);
  assertNoConflict(outcomes.values());
  const fresh = publications.filter((publication) => !outcomes.has(publication));
  if (fresh.length === 0 || (await storedAtOnce(runtime, fresh, earlier, outcomes)))
    return receiptsOf(publications, outcomes);

  const claim: Claim = { scope: 'part', id: newLongToken(runtime), fingerprint: '' };
  const parts = claimedInRuns(fresh, claim);
  const claimed = parts.map(({ publication }) => publication);
  const staged = await stage(runtime, source, claimed, earlier);
  if (!(await publishStaged(runtime, staged, deadline))) return undefined;
  for (const { publication, members } of parts) {
    const outcome = required(staged.outcomes.get(publication), "a part's outcome");
    if (outcome instanceof Error) throw lateConflict(outcome);
    if (members[0] === publication) outcomes.set(publication, outcome);
    // Only the writer of a run learns the ids of its events.
    else if (!outcome.ids) return undefined;
    else
      for (const [index, member] of members.entries())
        outcomes.set(member, { id: required(outcome.ids[index], "an event's id"), duplicate: false });
  }
  return receiptsOf(publications, outcomes);
}

/** False if the publications are too many for one transaction, or lost too many races for their several logs. */
async function storedAtOnce(
  runtime: Runtime,
  group: readonly Publication[],
  earlier: readonly ItemKey[],
  outcomes: Map<Publication, Outcome>,
): Promise<boolean> {
  const logs = logsOf(group).length;
  if (group.length > 1) {
    if (logs > LOGS_PER_TRANSACTION) return false;
    const { items, bytes } = sizeOf(group);
    if (logs + items > limits.transactionItems || bytes > limits.commitBytes) return false;
  }
  await publishAhead(runtime, await readRequests(runtime, earlier), group);
  try {
    await publishTogether(runtime, group, outcomes);
    return true;
  } catch (error) {
    if (error instanceof HotKey && group.length > 1 && logs > 1) return false;
    throw error;
  }
}

/** A 409 would tell the caller that nothing is stored, but the other parts are. */
function lateConflict({ message }: Error): Unavailable {
  return new Unavailable(`${message}, by a request at the same moment. The rest of this request is stored.`);
}
