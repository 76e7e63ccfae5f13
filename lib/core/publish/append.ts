import { BatonError } from '../../model/errors.ts';
import { type Commit, commitOf, nextCommit, seal } from '../log/commit.ts';
import { postDelayed } from '../log/delay-queue.ts';
import type { Entry, OutboxMessage } from '../log/entries.ts';
import { eventId } from '../log/envelope.ts';
import { postToInbox } from '../log/inbox.ts';
import { readHead } from '../log/read.ts';
import { getOrCreate } from '../ports/get-or-create.ts';
import type { Write } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { assertNoLargeRepeat } from '../retention/inbox.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { CONFLICT, retryOnConflict } from '../store/conflicts.ts';
import { backOff, newLongToken, write } from '../store/items.ts';
import { type LogId, partitions } from '../store/keys.ts';
import { putRecord } from '../store/records.ts';
import { inboxMessagesOf, type Receipt } from './publication.ts';
import { dedupKeyOf, type Outcome, repeatOf } from './repeats.ts';
import { type Claimed, claimIndexes, claimKey, inboxKeyOfClaim, type Publication } from './stored.ts';

const POLITE_RACES = 6;

/** The write lost too many races for a log, and nothing of it is stored. */
export class HotKey extends BatonError {
  constructor() {
    super('hot-key', 'Too many writers race for this key. Send it again, or in batches.', { status: 429 });
  }
}

/**
 * Stores groups of publications in one atomic write. A publication whose id was taken meanwhile is left out
 * as a duplicate. If the id was taken for other content, its whole group is left out.
 */
export async function append(
  runtime: Runtime,
  groups: readonly (readonly Publication[])[],
  maxRaces: number,
): Promise<Map<Publication, Outcome>> {
  const outcomes = new Map<Publication, Outcome>();
  let races = 0;
  return retryOnConflict(async () => {
    const open = groups.flat().filter((publication) => !outcomes.has(publication));
    if (open.length === 0) return outcomes;
    const { writes, receipts } = await prepare(runtime, open);
    const conflicts = await write(runtime, writes);
    if (conflicts.length === 0) return new Map([...outcomes, ...receipts]);

    const known = outcomes.size;
    for (const { existing } of conflicts) {
      const repeated = existing && open.find((publication) => dedupKeyOf(publication)?.pk === existing.pk);
      if (!repeated || outcomes.has(repeated)) continue;
      const outcome = await repeatOf(runtime, repeated, existing);
      const concerned =
        outcome instanceof Error ? groups.find((group) => group.includes(repeated)) : undefined;
      for (const publication of concerned ?? [repeated]) outcomes.set(publication, outcome);
    }
    if (outcomes.size > known) return CONFLICT;
    if (++races >= maxRaces) throw new HotKey();
    // A worker with a backlog starts its next write as soon as the last is stored, so a writer that always paused would
    // always come second. After the first few races, every other try therefore follows at once.
    if (races < POLITE_RACES || races % 2 === 1) await backOff(runtime, Math.min(races, 4));
    return CONFLICT;
  });
}

async function prepare(
  runtime: Runtime,
  publications: readonly Publication[],
): Promise<{ writes: Write[]; receipts: Map<Publication, Receipt> }> {
  const byLog = new Map<string, { log: LogId; events: Entry[] }>();
  const placed = publications.map((publication) => {
    const places = publication.copies.map(({ log, entry }) => {
      const name = partitions.log(log);
      const { events } = getOrCreate(byLog, name, () => ({ log, events: [] }));
      return { name, entry, index: events.push(entry) - 1 };
    });
    return { publication, places };
  });
  const commits = new Map<string, Commit>();
  const writes: Write[] = await Promise.all(
    [...byLog].map(async ([name, { log, events }]) => {
      const sealed = await seal(runtime, log, { events, sends: [] });
      const next = nextCommit(runtime, log, await readHead(runtime, log), sealed);
      commits.set(name, commitOf(log, next.put));
      return next;
    }),
  );
  writes.push(...(await inboxWrites(runtime, publications)));
  const receipts = new Map<Publication, Receipt>();
  for (const { publication, places } of placed) {
    const { claim } = publication;
    const ids: string[] = [];
    const firsts = new Map<string, Claimed['places'][number]>();
    for (const { name, entry, index } of places) {
      const commit = required(commits.get(name), `the commit to ${name}`);
      ids.push(eventId(commit, entry, index));
      if (!firsts.has(name)) firsts.set(name, { ...commit.log, sequence: commit.after + index + 1 });
    }
    if (claim) {
      const claimed: Claimed = { fingerprint: claim.fingerprint, places: [...firsts.values()] };
      writes.push(
        await putRecord(runtime, claimKey(claim), claimed, { expect: 0, indexes: claimIndexes(claim) }),
      );
    }
    const id = ids[0] ?? inboxMessagesOf(publication)[0]?.id ?? '';
    receipts.set(publication, { id, duplicate: false, ids });
  }
  return { writes, receipts };
}

/** The writes that post the publications' commands and delayed events. */
export async function inboxWrites(runtime: Runtime, publications: readonly Publication[]): Promise<Write[]> {
  const keys = new Map<OutboxMessage, string>();
  for (const { claim, letters = [], command } of publications) {
    if (command) await assertNoLargeRepeat(runtime, command);
    if (command) keys.set(command, command.id);
    for (const [index, send] of letters.entries())
      keys.set(send, claim ? inboxKeyOfClaim(claim.id, index) : newLongToken(runtime));
  }
  const undelayed = [...keys].filter(([{ notBefore }]) => notBefore === undefined);
  const keyOf = (send: OutboxMessage): string => required(keys.get(send), 'an inbox key');
  return [
    ...(await Promise.all(undelayed.map(([send, key]) => postToInbox(runtime, key, send)))),
    ...(await postDelayed(runtime, [...keys.keys()], { keyOf })).writes,
  ];
}
