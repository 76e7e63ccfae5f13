import { checkedKey, deliveryTime, storable } from '../../../core/contracts/index.ts';
import { type Entry, entryOf, type OutboxMessage, placeOfId, readEvent } from '../../../core/log/index.ts';
import { required } from '../../../core/ports/index.ts';
import {
  checkedId,
  fingerprintOf,
  idConflict,
  type Publication,
  publicationOf,
} from '../../../core/publish/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { type LogId, newLongToken, sameLog } from '../../../core/store/index.ts';
import { BatonError } from '../../../model/errors.ts';
import type { AnyEvent, Key } from '../../../model/messages.ts';
import type { DataCheck } from '../schemas/data-check.ts';
import { logForKey, TOPICS_FUNCTION, type TopicRecord } from '../stored.ts';

export interface EventInput {
  readonly type: string;
  readonly data: unknown;
  readonly id?: Key;
  readonly key?: Key;
  readonly deliverAt?: string;
}

export interface Destination extends TopicRecord {
  readonly check: DataCheck;
}

/** An event before it is copied to topics. Only an event of a declared type has a log of its own. */
interface Original {
  readonly own: Publication;
  readonly entry: Entry;
  readonly log?: LogId;
  readonly key?: string;
  readonly notBefore?: number;
}

/**
 * Prepares an outside caller's event for the named topics, and for its own log if the app declares its type. All of the
 * copies are stored, or none.
 */
export async function topicPublication(
  runtime: Runtime,
  type: AnyEvent | undefined,
  input: EventInput,
  named: readonly Destination[],
  path: string,
): Promise<Publication> {
  const topics = named.filter((topic) => takesFromCaller(runtime, topic, input, path));
  if (type && topics.length === 0) return publicationOf(runtime, type, input, { path });
  // A single copy that is stored at once gets its id from its place in the log.
  const needsId = type !== undefined || topics.length > 1 || input.deliverAt !== undefined;
  const given = input.id === undefined ? undefined : checkedId(input.id, `${path}id`);
  const id = given ?? (needsId ? `pub_${newLongToken(runtime)}` : undefined);
  const { own, entry, log, key, notBefore } = type
    ? declared(publicationOf(runtime, type, { ...input, id }, { path }))
    : undeclared(runtime, { ...input, id }, path);

  const copies = topics.map((topic) => {
    topic.check(entry.data, `${path}data`);
    const origin = log ?? { stream: topic.name, key: key ?? topic.name };
    return { log: logForKey(topic, origin.key), entry: { ...entry, origin } };
  });
  const names = topics.map(({ name }) => name).sort();
  const fingerprintWith = (data: unknown): string => fingerprintOf([entry.type, key, data, names]);
  const earlier = own.earlier && { ...own.earlier, fingerprintWith };
  const claim =
    id === undefined ? undefined : { scope: 'event' as const, id, fingerprint: fingerprintWith(entry.data) };
  if (claim && (await isStoredElsewhere(runtime, claim.id, copies))) throw idConflict(claim);
  if (notBefore === undefined) return { claim, earlier, copies: [...own.copies, ...copies] };
  const delayed = copies.map(
    ({ entry, log }): OutboxMessage => ({
      ...entry,
      kind: 'event',
      to: TOPICS_FUNCTION,
      target: log,
      notBefore,
    }),
  );
  return { claim, earlier, copies: [], letters: [...(own.letters ?? []), ...delayed] };
}

/** Throws if the topic refuses the caller's event. Returns false if the app copies this type to the topic anyway. */
function takesFromCaller({ wiring }: Runtime, topic: TopicRecord, input: EventInput, path: string): boolean {
  const { name, declared, expiresAt } = topic;
  if (expiresAt !== undefined && input.deliverAt !== undefined)
    throw new BatonError('invalid-request', `${path}deliverAt: a reply queue takes no delayed events`);
  if (!declared) return true;
  if (wiring.subscribers[declared.id]?.on.includes(input.type)) return false;
  if (declared.open) return true;
  throw new BatonError('not-open', `${path}topics: ${name} is not open to outside callers`, { status: 403 });
}

function declared(own: Publication): Original {
  const [delayed] = own.letters ?? [];
  const { log, entry } = delayed
    ? { log: delayed.target, entry: entryOf(delayed) }
    : required(own.copies[0], 'the event of a publication');
  return { own, entry, log, key: log.key, notBefore: delayed?.notBefore };
}

function undeclared({ clock }: Runtime, input: EventInput & { id?: string }, path: string): Original {
  const type = checkedKey(input.type, `${path}type`);
  const data = storable(input.data, `${path}data`);
  return {
    own: { copies: [] },
    entry: { id: input.id, type, version: 1, data, source: 'api', hops: 0 },
    key: input.key === undefined ? undefined : checkedKey(input.key, `${path}key`),
    notBefore: deliveryTime(input, clock.now(), path),
  };
}

/**
 * Whether Baton generated this id for an event in another log. Such an id has no claim that would show the conflict,
 * and answering "duplicate" would hide that these topics lack the event.
 */
async function isStoredElsewhere(
  runtime: Runtime,
  id: string,
  copies: Publication['copies'],
): Promise<boolean> {
  const place = placeOfId(id);
  if (!place || !('sequence' in place) || copies.every(({ log }) => sameLog(log, place))) return false;
  return (await readEvent(runtime, place, place.sequence))?.envelope.id === id;
}
