import pMap from 'p-map';
import { itemsOfDelayed } from '../log/delay-queue.ts';
import { bytesOf } from '../log/entries.ts';
import { getOrCreate } from '../ports/get-or-create.ts';
import { limits } from '../ports/limits.ts';
import { required } from '../ports/required.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { partitions } from '../store/keys.ts';
import { append } from './append.ts';
import { inboxMessagesOf, type Receipt } from './publication.ts';
import { assertNoConflict, dedupKeyOf, type Outcome, repeatsIn } from './repeats.ts';
import type { Publication } from './stored.ts';

const LOGS_AT_ONCE = 200;

/** Each log has a write queue. These two more are for a publication with several logs or none, and for a group with several logs. */
const SEVERAL_LOGS = 'several';
const GROUPS = 'groups';

/** A group can be stored log by log instead, so it gives up sooner than a single publication. */
const GROUP_RACES = 2;

/** Stores publications, each log's in the order given. Known ids are checked first, so a conflict stores nothing. */
export async function publish(runtime: Runtime, publications: readonly Publication[]): Promise<Receipt[]> {
  const outcomes = await repeatsIn(runtime, publications);
  assertNoConflict(outcomes.values());
  await publishRest(runtime, publications, outcomes);
  return receiptsOf(publications, outcomes);
}

/**
 * The runtime with which a worker publishes. Unlike an API request, it gives up only after `MAX_CONFLICTS` lost races.
 * Publications share commits only if they are given the same runtime, so keep the result.
 */
export function withoutRaceLimit(runtime: Runtime): Runtime {
  return { ...runtime, settings: { ...runtime.settings, publishRaces: Infinity } };
}

export function receiptsOf(
  publications: readonly Publication[],
  outcomes: ReadonlyMap<Publication, Outcome>,
): Receipt[] {
  return publications.map((publication) => {
    const outcome = required(outcomes.get(publication), "a publication's outcome");
    if (outcome instanceof Error) throw outcome;
    return { id: outcome.id, duplicate: outcome.duplicate };
  });
}

/** Stores the publications that have no outcome yet, and adds theirs. If it throws, `outcomes` says how far it got. */
export async function publishRest(
  runtime: Runtime,
  publications: readonly Publication[],
  outcomes: Map<Publication, Outcome>,
): Promise<void> {
  const rest = publications.filter((publication) => !outcomes.has(publication));
  // Publications for several logs tie those logs' orders together, so they all go through one queue.
  const entangled = rest.some((publication) => logsOf([publication]).length > 1);
  const queues = new Map<string, Publication[]>();
  for (const publication of rest) {
    const name = (!entangled && logsOf([publication])[0]) || SEVERAL_LOGS;
    getOrCreate(queues, name, () => []).push(publication);
  }
  const errors: unknown[] = [];
  await pMap(
    queues,
    async ([name, queue]) => {
      if (errors.length > 0) return;
      await Promise.all(
        queue.map((publication) =>
          enqueue(runtime, name, [publication], outcomes).catch((error) => errors.push(error)),
        ),
      );
    },
    { concurrency: LOGS_AT_ONCE },
  );
  if (errors.length > 0) throw errors[0];
}

/** Stores publications in one atomic write, and adds their outcomes. They must fit one transaction. */
export function publishTogether(
  runtime: Runtime,
  group: readonly Publication[],
  outcomes: Map<Publication, Outcome>,
): Promise<void> {
  const [log = SEVERAL_LOGS, another] = logsOf(group);
  return enqueue(runtime, another ? (group.length > 1 ? GROUPS : SEVERAL_LOGS) : log, group, outcomes);
}

export function logsOf(publications: readonly Publication[]): string[] {
  return [...new Set(publications.flatMap(({ copies }) => copies.map(({ log }) => partitions.log(log))))];
}

/** What publications add to a transaction, beside one commit for each of their logs. */
export function sizeOf(publications: readonly Publication[]): { items: number; bytes: number } {
  const messages = publications.flatMap(inboxMessagesOf);
  const delayed = messages.filter(({ notBefore }) => notBefore !== undefined).length;
  const claims = publications.filter(({ claim }) => claim).length;
  const events = publications.flatMap(({ copies }) => copies.map(({ entry }) => entry));
  return {
    items: claims + messages.length - delayed + itemsOfDelayed(delayed),
    bytes: bytesOf([...events, ...messages]),
  };
}

interface Waiting {
  readonly group: readonly Publication[];
  readonly outcomes: Map<Publication, Outcome>;
  resolve(): void;
  reject(error: unknown): void;
}

const writeQueues = new WeakMap<Runtime, Map<string, Waiting[]>>();

/** Publications for one log wait in a queue and share commits, so that requests in one process never race each other. */
function enqueue(
  runtime: Runtime,
  name: string,
  group: Waiting['group'],
  outcomes: Waiting['outcomes'],
): Promise<void> {
  const queues = getOrCreate(writeQueues, runtime, () => new Map());
  return new Promise((resolve, reject) => {
    const waiting: Waiting = { group, outcomes, resolve, reject };
    if (queues.get(name)?.push(waiting)) return;
    const queue = [waiting];
    queues.set(name, queue);
    queueMicrotask(async () => {
      while (queue.length > 0)
        await writeBatch(runtime, queue, name === GROUPS ? GROUP_RACES : runtime.settings.publishRaces);
      queues.delete(name);
    });
  });
}

async function writeBatch(runtime: Runtime, queue: Waiting[], maxRaces: number): Promise<void> {
  const batch = queue.splice(0, howManyFit(queue));
  try {
    const all = await append(
      runtime,
      batch.map(({ group }) => group),
      maxRaces,
    );
    for (const { group, outcomes, resolve } of batch) {
      for (const publication of group)
        outcomes.set(publication, required(all.get(publication), "a publication's outcome"));
      resolve();
    }
  } catch (error) {
    // Later writes fail too, because they must not overtake the failed ones.
    for (const { reject } of [...batch, ...queue.splice(0)]) reject(error);
  }
}

function howManyFit(queue: readonly Waiting[]): number {
  if (queue.length === 1) return 1;
  const logs = new Set<string>();
  const keys = new Set<string>();
  const total = { items: 0, bytes: 0 };
  for (const [index, { group }] of queue.entries()) {
    const own = group.flatMap((publication) => dedupKeyOf(publication)?.pk ?? []);
    if (own.some((key) => keys.has(key))) return index;
    for (const key of own) keys.add(key);
    for (const log of logsOf(group)) logs.add(log);
    const { items, bytes } = sizeOf(group);
    total.items += items;
    total.bytes += bytes;
    if (total.bytes > limits.commitBytes || logs.size + total.items > limits.transactionItems)
      return Math.max(index, 1);
  }
  return queue.length;
}
