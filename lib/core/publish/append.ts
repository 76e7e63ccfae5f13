import { BatonError } from '../../model/errors.ts';
import { type Commit, commitOf, nextCommit, seal } from '../log/commit.ts';
import { postDelayed } from '../log/delay-queue.ts';
import type { Entry, OutboxMessage } from '../log/entries.ts';
import { eventId } from '../log/envelope.ts';
import { postToInbox } from '../log/inbox.ts';
import { readHead } from '../log/read.ts';
import type { Write } from '../ports/ports.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { CONFLICT, retryOnConflict } from '../store/conflicts.ts';
import { backOff, newToken, write } from '../store/items.ts';
import { digest, type LogId, partitions } from '../store/keys.ts';
import { putRecord } from '../store/records.ts';
import { type Claimed, claimIndexes, claimKey, type Publication, type Receipt } from './publication.ts';
import { markOf, type Outcome, repeatOf } from './repeats.ts';

/** Other writers kept getting to a log first. Nothing of the write is stored. */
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
      const repeated = existing && open.find((publication) => markOf(publication)?.pk === existing.pk);
      if (!repeated || outcomes.has(repeated)) continue;
      const outcome = await repeatOf(runtime, repeated, existing);
      const concerned =
        outcome instanceof Error ? groups.find((group) => group.includes(repeated)) : undefined;
      for (const publication of concerned ?? [repeated]) outcomes.set(publication, outcome);
    }
    if (outcomes.size > known) return CONFLICT;
    if (++races >= maxRaces) throw new HotKey();
    await backOff(runtime, Math.min(races, 4));
    return CONFLICT;
  });
}

async function prepare(
  runtime: Runtime,
  publications: readonly Publication[],
): Promise<{ writes: Write[]; receipts: Map<Publication, Receipt> }> {
  const byLog = new Map<string, { log: LogId; events: Entry[]; commit?: Commit }>();
  const places = publications.map(({ copies }) =>
    copies.map(({ log, entry }) => {
      const target = byLog.get(partitions.log(log)) ?? { log, events: [] };
      byLog.set(partitions.log(log), target);
      return { target, entry, index: target.events.push(entry) - 1 };
    }),
  );
  const writes: Write[] = await Promise.all(
    [...byLog.values()].map(async (target) => {
      const { log, events } = target;
      const sealed = await seal(runtime, log, { events, sends: [] });
      const commit = nextCommit(runtime, log, await readHead(runtime, log), sealed);
      target.commit = commitOf(log, commit.put);
      return commit;
    }),
  );
  writes.push(...(await postLetters(runtime, publications)));
  const receipts = new Map<Publication, Receipt>();
  for (const [number, publication] of publications.entries()) {
    const { claim, letters = [], command } = publication;
    const mine = places[number] ?? [];
    if (claim) {
      const firsts = new Map(mine.toReversed().map(({ target, index }) => [target, index]));
      const claimed: Claimed = {
        fingerprint: claim.fingerprint,
        places: [...firsts]
          .reverse()
          .map(([{ log, commit }, index]) => ({ ...log, sequence: (commit as Commit).after + index + 1 })),
      };
      writes.push(
        await putRecord(runtime, claimKey(claim), claimed, { expect: 0, indexes: claimIndexes(claim) }),
      );
    }
    const ids = mine.map(({ target, entry, index }) => eventId(target.commit as Commit, entry, index));
    receipts.set(publication, { id: ids[0] ?? letters[0]?.id ?? command?.id ?? '', duplicate: false, ids });
  }
  return { writes, receipts };
}

async function postLetters(runtime: Runtime, publications: readonly Publication[]): Promise<Write[]> {
  const keys = new Map<OutboxMessage, string>();
  for (const { claim, letters = [], command } of publications) {
    if (command) keys.set(command, command.id);
    for (const [index, letter] of letters.entries())
      keys.set(letter, claim ? inboxKeyOfClaim(claim.id, index) : newToken(runtime) + newToken(runtime));
  }
  const undelayed = [...keys].filter(([{ notBefore }]) => notBefore === undefined);
  return [
    ...(await Promise.all(undelayed.map(([send, key]) => postToInbox(runtime, key, send)))),
    ...(await postDelayed(runtime, [...keys.keys()], (send) => keys.get(send) as string)),
  ];
}

/** The key of a claimed publication's letter, by which an id leads to a delayed event. */
export function inboxKeyOfClaim(id: string, index = 0): string {
  return digest('claim', id, index);
}
