import { isDeepStrictEqual } from 'node:util';
import { commitOf, contentOf } from '../log/commit.ts';
import type { Entry, OutboxMessage } from '../log/entries.ts';
import { placeOfId } from '../log/envelope.ts';
import { inboxLog } from '../log/inbox.ts';
import { readCommit, readEvent } from '../log/read.ts';
import { slotOf } from '../log/stored.ts';
import type { Item, ItemKey, Ports } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { assertNotExpired } from '../retention/inbox.ts';
import { partitions, sameLog } from '../store/keys.ts';
import { recordOf } from '../store/records.ts';
import { idConflict, inboxMessagesOf, type Receipt } from './publication.ts';
import { type Claimed, claimKey, type EarlierVersions, inboxKeyOfClaim, type Publication } from './stored.ts';

/** An error means that the id was already used for other content. */
export type Outcome = Receipt | Error;

/** The key of the item that shows that a publication is stored. A publication without one can be stored twice. */
export function dedupKeyOf({ claim, command }: Publication): ItemKey | undefined {
  if (command) return { pk: partitions.log(inboxLog(command.to, command.id)), sk: slotOf(1, 1) };
  return claim && claimKey(claim);
}

/** What is known of the first use of an id. A stored event is known only by its claim, until it is read. */
interface FirstUse {
  readonly claim?: Pick<Claimed, 'fingerprint'>;
  readonly command?: OutboxMessage;
  readonly subject?: string;
  /** The event that holds the claim, if it was read. */
  readonly event?: Entry;
}

/** The outcome of a publication, given the item that is already stored under its deduplication key. */
export async function repeatOf(ports: Ports, publication: Publication, item: Item): Promise<Outcome> {
  const { command, keepsFirst, earlier } = publication;
  if (!command) {
    const claim = (await recordOf<Claimed>(ports, item)).value;
    const differs = (keepsFirst || earlier) && claim.fingerprint !== publication.claim?.fingerprint;
    const event = differs ? await claimedEvent(ports, publication, claim) : undefined;
    return compare(publication, { claim, event, subject: event && subjectOfSend(event) });
  }
  const commit = commitOf(inboxLog(command.to, command.id), item);
  assertNotExpired(commit);
  const { sends } = await contentOf(ports, commit);
  return compare(publication, { command: sends[0], subject: sends[0] && subjectOfSend(sends[0]) });
}

/** A second use of an id is a duplicate if it has the content of the first use, and otherwise a conflict. */
function compare(publication: Publication, first: FirstUse): Outcome {
  const { claim, command, keepsFirst, earlier } = publication;
  const { event } = first;
  const fingerprint =
    event && earlier?.isUpcastFrom?.(event) ? earlier.fingerprintWith?.(event.data) : claim?.fingerprint;
  // The fingerprint may be that of an earlier version's data, which an erasure has taken away.
  const isErased = earlier && event?.erasedFor !== undefined && first.subject === subjectOf(publication);
  const isSame = command
    ? first.command?.target.key === command.target.key && hasData(first.command, command.data, earlier)
    : isErased || fingerprint === first.claim?.fingerprint;
  const isRepeat = isSame || (keepsFirst && first.subject === subjectOf(publication));
  const { id } = required(command ?? claim, "a repeated publication's id");
  return isRepeat ? { id, duplicate: true } : idConflict({ id, scope: claim?.scope ?? 'request' });
}

/** Erased data cannot be compared, and a sender that tries again must not be told of a conflict. */
function hasData(stored: Entry, data: unknown, earlier?: EarlierVersions): boolean {
  if (stored.erasedFor !== undefined || isDeepStrictEqual(stored.data, data)) return true;
  return earlier?.isUpcastFrom?.(stored) ?? false;
}

/** A message's type and log. All events share one set of ids, so an id alone does not show that one was sent again. */
function subjectOf(publication: Publication): string {
  const [copy] = publication.copies;
  const [send] = inboxMessagesOf(publication);
  return copy ? subjectOfSend({ type: copy.entry.type, target: copy.log }) : send ? subjectOfSend(send) : '';
}

function subjectOfSend({ type, target }: Pick<OutboxMessage, 'type' | 'target'>): string {
  return `${type} ${partitions.log(target)}`;
}

/** The event that holds a claim, if it is where this publication would go. */
async function claimedEvent(
  ports: Ports,
  { claim, copies: [copy], letters: [letter] = [] }: Publication,
  { places: [place] }: Claimed,
): Promise<(Entry & Pick<OutboxMessage, 'target'>) | undefined> {
  if (place) {
    const stored =
      sameLog(copy?.log ?? letter?.target, place) && (await readEvent(ports, place, place.sequence));
    return stored ? { ...stored.entry, target: place } : undefined;
  }
  if (!letter || !claim) return undefined;
  const commit = await readCommit(ports, inboxLog(letter.to, inboxKeyOfClaim(claim.id)), slotOf(1, 1));
  const [send] = commit ? (await contentOf(ports, commit)).sends : [];
  return send;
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
        ? compare(publication, { ...first, subject: subjectOf(first) })
        : await repeatOfMadeId(ports, publication);
    if (outcome) repeats.set(publication, outcome);
  }
  return repeats;
}

/** An id that Baton made has no stored claim, but it names the place of its event. */
async function repeatOfMadeId(
  ports: Ports,
  { claim, copies, letters, keepsFirst, earlier }: Publication,
): Promise<Outcome | undefined> {
  const place = claim && placeOfId(claim.id);
  if (!place || !('sequence' in place)) return undefined;
  const entry = copies[0]?.entry ?? letters?.[0];
  const log = copies[0]?.log ?? letters?.[0]?.target;
  // A route may read only the streams that it writes to, and it may pass on an id that another app made.
  if (entry?.source !== 'api' && log?.stream !== place.stream) return undefined;
  const stored = await readEvent(ports, { stream: place.stream, key: place.key }, place.sequence);
  if (stored?.envelope.id !== claim.id) return undefined;
  const isSame =
    entry?.type === stored.entry.type &&
    ((keepsFirst && sameLog(log, place)) || hasData(stored.entry, entry.data, earlier));
  return isSame ? { id: claim.id, duplicate: true } : idConflict(claim);
}

/** Throws the first conflict among the outcomes. */
export function assertNoConflict(outcomes: Iterable<Outcome>): void {
  for (const outcome of outcomes) if (outcome instanceof Error) throw outcome;
}
