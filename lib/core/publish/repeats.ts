import { isDeepStrictEqual } from 'node:util';
import { commitOf, contentOf } from '../log/commit.ts';
import type { OutboxMessage } from '../log/entries.ts';
import { placeOfId } from '../log/envelope.ts';
import { inboxLog } from '../log/inbox.ts';
import { readEvent } from '../log/read.ts';
import { slotOf } from '../log/stored.ts';
import type { Item, ItemKey, Ports } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { partitions } from '../store/keys.ts';
import { recordOf } from '../store/records.ts';
import { idConflict, type Receipt } from './publication.ts';
import { type Claimed, claimKey, type Publication } from './stored.ts';

/** An error means that the id was already used for other content. */
export type Outcome = Receipt | Error;

/** The key of the item that shows that a publication is stored. A publication without one can be stored twice. */
export function dedupKeyOf({ claim, command }: Publication): ItemKey | undefined {
  if (command) return { pk: partitions.log(inboxLog(command.to, command.id)), sk: slotOf(1, 1) };
  return claim && claimKey(claim);
}

/** The outcome of a publication, given the item that is already stored under its deduplication key. */
export async function repeatOf(ports: Ports, publication: Publication, item: Item): Promise<Outcome> {
  const { command } = publication;
  if (!command) return compare(publication, { claim: (await recordOf<Claimed>(ports, item)).value });
  const { sends } = await contentOf(ports, commitOf(inboxLog(command.to, command.id), item));
  return compare(publication, { command: sends[0] });
}

/** A second use of an id is a duplicate if it has the content of the first use, and otherwise a conflict. */
function compare(
  { claim, command }: Publication,
  first: { readonly claim?: Pick<Claimed, 'fingerprint'>; readonly command?: OutboxMessage },
): Outcome {
  const isSame = command
    ? isDeepStrictEqual([first.command?.data, first.command?.target.key], [command.data, command.target.key])
    : claim?.fingerprint === first.claim?.fingerprint;
  const { id } = required(command ?? claim, "a repeated publication's id");
  return isSame ? { id, duplicate: true } : idConflict({ id, scope: claim?.scope ?? 'request' });
}

/** The outcomes of those publications that are stored already, or that repeat an earlier one of the list. */
export async function repeatsIn(
  ports: Ports,
  publications: readonly Publication[],
): Promise<Map<Publication, Outcome>> {
  const keyed = publications.flatMap((publication) => {
    const key = dedupKeyOf(publication);
    return key ? { publication, key } : [];
  });
  // A lone publication is checked by its own write, which saves the read.
  const stored =
    publications.length > 1 && keyed.length > 0 ? await ports.store.getMany(keyed.map(({ key }) => key)) : [];
  const repeats = new Map<Publication, Outcome>();
  const firsts = new Map<string, Publication>();
  for (const [index, { publication, key }] of keyed.entries()) {
    const item = stored[index];
    const first = firsts.get(key.pk);
    if (!first) firsts.set(key.pk, publication);
    const outcome = item
      ? await repeatOf(ports, publication, item)
      : first
        ? compare(publication, first)
        : await repeatOfMadeId(ports, publication);
    if (outcome) repeats.set(publication, outcome);
  }
  return repeats;
}

/** An id that Baton made has no stored claim, but it names the place of its event. */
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
