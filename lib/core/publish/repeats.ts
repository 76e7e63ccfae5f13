import { isDeepStrictEqual } from 'node:util';
import { slotOf } from '../log/commit.ts';
import { placeOfId } from '../log/envelope.ts';
import { inboxLog } from '../log/inbox.ts';
import { readEvent } from '../log/read.ts';
import type { Item, ItemKey, Ports } from '../ports/ports.ts';
import { partitions } from '../store/keys.ts';
import { recordOf } from '../store/records.ts';
import { conflictBetween, conflictWithStored } from './commands.ts';
import { type Claimed, claimKey, idConflict, type Publication, type Receipt } from './publication.ts';

/** The error is for an id that was already used for other content. */
export type Outcome = Receipt | Error;

/** The item that exists once a publication is stored. A publication without one can be stored twice. */
export function markOf({ claim, command }: Publication): ItemKey | undefined {
  if (command) return { pk: partitions.log(inboxLog(command.to, command.id)), sk: slotOf(1, 1) };
  return claim && claimKey(claim);
}

/** The outcome of a publication whose mark exists. */
export async function repeatOf(ports: Ports, { claim, command }: Publication, mark: Item): Promise<Outcome> {
  if (command) return (await conflictWithStored(ports, command, mark)) ?? { id: command.id, duplicate: true };
  const { value } = await recordOf<Claimed>(ports, mark);
  if (!claim) throw new TypeError('A publication without a claim has no mark');
  return value.fingerprint === claim.fingerprint ? { id: claim.id, duplicate: true } : idConflict(claim);
}

/** The outcomes of those publications that are stored already, or that repeat an earlier one of the list. */
export async function repeatsIn(
  ports: Ports,
  publications: readonly Publication[],
): Promise<Map<Publication, Outcome>> {
  const marked = publications.flatMap((publication) => {
    const mark = markOf(publication);
    return mark ? { publication, mark } : [];
  });
  // A lone publication is checked by its own write, which saves the read.
  const stored =
    publications.length > 1 && marked.length > 0
      ? await ports.store.getMany(marked.map(({ mark }) => mark))
      : [];
  const repeats = new Map<Publication, Outcome>();
  const firsts = new Map<string, Publication>();
  for (const [index, { publication, mark }] of marked.entries()) {
    const item = stored[index];
    const first = firsts.get(mark.pk);
    if (!first) firsts.set(mark.pk, publication);
    const outcome = item
      ? await repeatOf(ports, publication, item)
      : first
        ? repeatInList(publication, first)
        : await repeatOfMadeId(ports, publication);
    if (outcome) repeats.set(publication, outcome);
  }
  return repeats;
}

function repeatInList({ claim, command }: Publication, first: Publication): Outcome | undefined {
  if (command) return conflictBetween(command, first.command) ?? { id: command.id, duplicate: true };
  if (!claim) return undefined;
  return claim.fingerprint === first.claim?.fingerprint
    ? { id: claim.id, duplicate: true }
    : idConflict(claim);
}

/** An id that Baton made has no claim, but leads to its event. */
async function repeatOfMadeId(
  ports: Ports,
  { claim, copies, letters }: Publication,
): Promise<Outcome | undefined> {
  const place = claim && placeOfId(claim.id);
  if (!place || !('sequence' in place)) return undefined;
  const stored = await readEvent(ports, { stream: place.stream, key: place.key }, place.sequence);
  if (stored?.envelope.id !== claim.id) return undefined;
  const entry = copies[0]?.entry ?? letters?.[0];
  const isSame = entry?.type === stored.entry.type && isDeepStrictEqual(entry.data, stored.entry.data);
  return isSame ? { id: claim.id, duplicate: true } : idConflict(claim);
}

/** Throws the first conflict among the outcomes. */
export function assertNoConflict(outcomes: Iterable<Outcome>): void {
  for (const outcome of outcomes) if (outcome instanceof Error) throw outcome;
}
