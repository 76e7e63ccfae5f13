// A handler with `reads` can put anybody's data into its reply. In an app with `personal`, the reply therefore names the
// states and rows that it quotes, so that an erasure can find it from those, and the words in it that are no quotes.

import type { Uses } from '../../../model/services.ts';
import type { Reads } from '../../../model/subscriber.ts';
import { unseenWords } from '../../erasure/own-words.ts';
import { fieldNamesOf, formsOf, leavesOf, lostValues, valuesOf } from '../../erasure/quoted-text.ts';
import { ERASED_TEXT } from '../../erasure/rewrite.ts';
import { readHash } from '../../erasure/stored.ts';
import { distinct } from '../../ports/distinct.ts';
import { getOrCreate } from '../../ports/get-or-create.ts';
import type { OnRead, Runtime, StateOrRow } from '../../runtime/runtime.ts';
import type { Delivery } from '../cursors/cursor.ts';
import type { Reply } from '../stored.ts';
import { seenIn, watched, watchedReaders } from './watched.ts';

/** Searching a longer reply for each value would be slow, so it names all that was read. */
const LONGEST_SEARCHED = 8000;

/** By a handler's `reads`. */
const fieldsRead = new WeakMap<Reads, Set<string>>();

export interface ReadTracker {
  readonly onRead: OnRead;
  /** The handler must get its readers, and an aggregate its state, through these. */
  watchedReaders(readers: object): object;
  watchedState(json: string): unknown;
  /** The reply with its `read` and `ownWords`. */
  traced(delivery: Delivery, reply: Reply): Reply;
}

/** Undefined if no erasure will need to know what the handler reads. */
export function trackReads(
  { wiring }: Runtime,
  { reads, uses = {} }: { reads: Reads; uses?: Uses },
): ReadTracker | undefined {
  if (!wiring.personal || Object.keys(reads).length === 0) return undefined;
  const all: { from: StateOrRow; values: string[] }[] = [];
  // A service may know the same person, so what it returns could be their data too.
  const isWatching = Object.values(uses).every(({ kind }) => kind === 'secret');
  const watch = {
    seen: new Set(),
    given: [],
    fieldsRead: getOrCreate(fieldsRead, reads, () => new Set<string>()),
  };
  let hasState = false;
  return {
    watchedReaders: (readers) => (isWatching ? watchedReaders(readers, watch) : readers),
    watchedState(json) {
      hasState = true;
      return watched(JSON.parse(json), watch, json);
    },
    // The values are taken at once, because the handler may change what it was given.
    onRead: (from, value) => void all.push({ from, values: valuesOf([from.key, value]) }),
    traced({ envelope }, reply) {
      const text = addedBy(reply, envelope.data).join('\n');
      const keys = new Set('result' in reply ? fieldNamesOf(reply.result) : []);
      const isQuoted = (value: string): boolean =>
        keys.has(value) || (text !== '' && formsOf(value).some((form) => text.includes(form)));
      const quoted = text.length > LONGEST_SEARCHED ? all : all.filter(({ values }) => values.some(isQuoted));
      if (text === '' && quoted.length === 0) return reply;
      const views = new Set(quoted.flatMap(({ from }) => ('view' in from ? from.view : [])));
      const keyedBy = Object.values(wiring.subscribers).flatMap(
        (one) => (views.has(one.view ?? '') && one.keyedBy) || [],
      );
      const read = distinct(quoted.map(({ from }) => readHash(from)));
      const said = [text, ...keys].join('\n');
      const isNoted = isWatching && (hasState || read.length > 0) && said.length <= LONGEST_SEARCHED;
      const ownWords = isNoted ? unseenWords(said, `${textOf(envelope)} ${seenIn(watch)}`) : [];
      return {
        ...reply,
        read,
        ...(keyedBy.length > 0 && { keyedBy }),
        ...(ownWords.length > 0 && { ownWords }),
      };
    },
  };
}

function textOf(data: unknown): string {
  return [...leavesOf(data), ...valuesOf(data), ...fieldNamesOf(data)].join(' ');
}

/** The values in a reply that its command does not have. */
export function addedBy(reply: Reply, command: unknown): string[] {
  if ('result' in reply) return lostValues(reply.result, [command, ERASED_TEXT]);
  return lostValues(reply.refusal.detail, [command, reply.refusal.code, ERASED_TEXT]);
}

/** The reply as its sender may see it. */
export function forSender(stored: Reply): Reply {
  const { read: _read, keyedBy: _keyedBy, ownWords: _ownWords, sequence: _sequence, ...reply } = stored;
  return reply;
}
