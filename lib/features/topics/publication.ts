import { checkedKey, deliveryTime, storable } from '../../core/contracts/index.ts';
import { type Entry, entryOf, type OutboxMessage, placeOfId, readEvent } from '../../core/log/index.ts';
import {
  checkedId,
  fingerprintOf,
  idConflict,
  type Publication,
  publicationOf,
} from '../../core/publish/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { type LogId, newToken, sameLog } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { AnyEvent, Key } from '../../model/messages.ts';
import type { DataCheck } from './schema.ts';
import { logForKey, TOPICS_FUNCTION, type TopicRecord } from './topic.ts';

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

/** An event before it is copied. Only a declared one has a log of its own. */
interface Original {
  readonly own: Publication;
  readonly entry: Entry;
  readonly log?: LogId;
  readonly key?: string;
  readonly notBefore?: number;
}

/** An event from outside for these topics and, if the app declares its type, for its own log: all of them or none. */
export async function topicPublication(
  runtime: Runtime,
  type: AnyEvent | undefined,
  input: EventInput,
  named: readonly Destination[],
  path: string,
): Promise<Publication> {
  const topics = named.filter((topic) => takesFromCaller(runtime, topic, input, path));
  if (type && topics.length === 0) return publicationOf(runtime, type, input, { path });
  // One copy that is stored now can do with the id that its place gives.
  const needsId = type !== undefined || topics.length > 1 || input.deliverAt !== undefined;
  const given = input.id === undefined ? undefined : checkedId(input.id, `${path}id`);
  const id = given ?? (needsId ? `pub_${newToken(runtime)}${newToken(runtime)}` : undefined);
  const { own, entry, log, key, notBefore } = type
    ? declared(publicationOf(runtime, type, { ...input, id }, { path }))
    : undeclared(runtime, { ...input, id }, path);

  const copies = topics.map((topic) => {
    topic.check(entry.data, `${path}data`);
    const origin = log ?? { stream: topic.name, key: key ?? topic.name };
    return { log: logForKey(topic, origin.key), entry: { ...entry, origin } };
  });
  const content = [entry.type, key, entry.data, topics.map(({ name }) => name).sort()];
  const claim =
    id === undefined ? undefined : { scope: 'event' as const, id, fingerprint: fingerprintOf(content) };
  if (claim && (await isStoredElsewhere(runtime, claim.id, copies))) throw idConflict(claim);
  if (notBefore === undefined) return { claim, copies: [...own.copies, ...copies] };
  const letters = copies.map(
    (copy): OutboxMessage => ({
      ...copy.entry,
      kind: 'event',
      to: TOPICS_FUNCTION,
      target: copy.log,
      notBefore,
    }),
  );
  return { claim, copies: [], letters: [...(own.letters ?? []), ...letters] };
}

/** False for a topic that gets this type from the app anyway. */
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
  const [letter] = own.letters ?? [];
  const { log, entry } = own.copies[0] ?? {
    log: (letter as OutboxMessage).target,
    entry: entryOf(letter as OutboxMessage),
  };
  return { own, entry, log, key: log.key, notBefore: letter?.notBefore };
}

function undeclared({ clock }: Runtime, input: EventInput & { id?: string }, path: string): Original {
  const type = checkedKey(input.type, `${path}type`);
  return {
    own: { copies: [] },
    entry: {
      id: input.id,
      type,
      version: 1,
      data: storable(input.data, `${path}data`),
      source: 'api',
      hops: 0,
    },
    key: input.key === undefined ? undefined : checkedKey(input.key, `${path}key`),
    notBefore: deliveryTime(input, clock.now(), path),
  };
}

/** A made id has no claim to tell that its event went elsewhere, and "duplicate" would hide that these topics lack it. */
async function isStoredElsewhere(
  runtime: Runtime,
  id: string,
  copies: Publication['copies'],
): Promise<boolean> {
  const place = placeOfId(id);
  if (!place || !('sequence' in place) || copies.every(({ log }) => sameLog(log, place))) return false;
  return (await readEvent(runtime, place, place.sequence))?.envelope.id === id;
}
