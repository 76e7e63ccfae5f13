import pMap from 'p-map';
import { itemsOfDelayed } from '../log/delay-queue.ts';
import { bytesOf } from '../log/entries.ts';
import { limits } from '../ports/limits.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { partitions } from '../store/keys.ts';
import { append } from './append.ts';
import type { Publication, Receipt } from './publication.ts';
import { assertNoConflict, markOf, type Outcome, repeatsIn } from './repeats.ts';

const LOGS_AT_ONCE = 200;

/** The lines for a publication with several logs or none, and for a group with several logs. */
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

export function receiptsOf(
  publications: readonly Publication[],
  outcomes: ReadonlyMap<Publication, Outcome>,
): Receipt[] {
  assertNoConflict(outcomes.values());
  return publications.map((publication) => {
    const { id, duplicate } = outcomes.get(publication) as Receipt;
    return { id, duplicate };
  });
}

/** Stores the publications that have no outcome yet, and adds theirs. If it throws, `outcomes` says how far it got. */
export async function publishRest(
  runtime: Runtime,
  publications: readonly Publication[],
  outcomes: Map<Publication, Outcome>,
): Promise<void> {
  const rest = publications.filter((publication) => !outcomes.has(publication));
  // Publications for several logs tie those logs' orders together, so they all go through one line.
  const entangled = rest.some((publication) => logsOf([publication]).length > 1);
  const lines = new Map<string, Publication[]>();
  for (const publication of rest) {
    const name = (!entangled && logsOf([publication])[0]) || SEVERAL_LOGS;
    if (!lines.get(name)?.push(publication)) lines.set(name, [publication]);
  }
  const errors: unknown[] = [];
  await pMap(
    lines,
    async ([name, line]) => {
      if (errors.length > 0) return;
      await Promise.all(
        line.map((publication) =>
          joinLine(runtime, name, [publication], outcomes).catch((error) => errors.push(error)),
        ),
      );
    },
    { concurrency: LOGS_AT_ONCE },
  );
  if (errors.length > 0) throw errors[0];
}

/** Stores publications in one atomic write, and adds their outcomes. They must fit one. */
export function publishTogether(
  runtime: Runtime,
  group: readonly Publication[],
  outcomes: Map<Publication, Outcome>,
): Promise<void> {
  const [log = SEVERAL_LOGS, another] = logsOf(group);
  return joinLine(runtime, another ? (group.length > 1 ? GROUPS : SEVERAL_LOGS) : log, group, outcomes);
}

export function logsOf(publications: readonly Publication[]): string[] {
  return [...new Set(publications.flatMap(({ copies }) => copies.map(({ log }) => partitions.log(log))))];
}

/** What publications add to a transaction, beside one commit for each of their logs. */
export function sizeOf(publications: readonly Publication[]): { items: number; bytes: number } {
  const letters = publications.flatMap(({ letters = [], command }) => (command ? [command] : letters));
  const delayed = letters.filter(({ notBefore }) => notBefore !== undefined).length;
  const claims = publications.filter(({ claim }) => claim).length;
  const events = publications.flatMap(({ copies }) => copies.map(({ entry }) => entry));
  return {
    items: claims + letters.length - delayed + itemsOfDelayed(delayed),
    bytes: bytesOf([...events, ...letters]),
  };
}

interface Ticket {
  readonly group: readonly Publication[];
  readonly outcomes: Map<Publication, Outcome>;
  resolve(): void;
  reject(error: unknown): void;
}

const linesOfProcess = new WeakMap<Runtime, Map<string, Ticket[]>>();

/** Publications for one log wait in line and share commits, so that requests in one process never race each other. */
function joinLine(
  runtime: Runtime,
  name: string,
  group: Ticket['group'],
  outcomes: Ticket['outcomes'],
): Promise<void> {
  const lines = linesOfProcess.get(runtime) ?? new Map<string, Ticket[]>();
  linesOfProcess.set(runtime, lines);
  return new Promise((resolve, reject) => {
    const ticket: Ticket = { group, outcomes, resolve, reject };
    if (lines.get(name)?.push(ticket)) return;
    const line = [ticket];
    lines.set(name, line);
    queueMicrotask(async () => {
      while (line.length > 0)
        await serve(runtime, line, name === GROUPS ? GROUP_RACES : runtime.settings.publishRaces);
      lines.delete(name);
    });
  });
}

async function serve(runtime: Runtime, line: Ticket[], maxRaces: number): Promise<void> {
  const tickets = line.splice(0, howManyFit(line));
  try {
    const all = await append(
      runtime,
      tickets.map(({ group }) => group),
      maxRaces,
    );
    for (const { group, outcomes, resolve } of tickets) {
      for (const publication of group) outcomes.set(publication, all.get(publication) as Outcome);
      resolve();
    }
  } catch (error) {
    // What waits behind them must not overtake them.
    for (const { reject } of [...tickets, ...line.splice(0)]) reject(error);
  }
}

function howManyFit(line: readonly Ticket[]): number {
  if (line.length === 1) return 1;
  const logs = new Set<string>();
  const marks = new Set<string>();
  const total = { items: 0, bytes: 0 };
  for (const [index, { group }] of line.entries()) {
    const own = group.flatMap((publication) => markOf(publication)?.pk ?? []);
    if (own.some((mark) => marks.has(mark))) return index;
    for (const mark of own) marks.add(mark);
    for (const log of logsOf(group)) logs.add(log);
    const { items, bytes } = sizeOf(group);
    total.items += items;
    total.bytes += bytes;
    if (total.bytes > limits.commitBytes || logs.size + total.items > limits.transactionItems)
      return Math.max(index, 1);
  }
  return line.length;
}
