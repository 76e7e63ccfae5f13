// Erases the subject's values from the replies to other people's commands, and from the copies of those replies.

import pMap from 'p-map';
import { CALLS_AT_ONCE, type Reply } from '../../core/delivery/index.ts';
import {
  changedFields,
  type EraserStep,
  type Finding,
  isFirstVisit,
  notesPartition,
  type Quotes,
  type QuotingReply,
  READ_NOTES,
  REPLY_NOTES,
  type ReadNote,
  type ReplyNote,
  readHash,
  readNotesOf,
  rewriteRecord,
} from '../../core/erasure/index.ts';
import { distinct, type Item } from '../../core/ports/index.ts';
import { type LogId, partitions, putRecord, recordOf, write } from '../../core/store/index.ts';
import type { Answered } from '../../features/aggregates/index.ts';
import { ownValuesOf } from './own-values.ts';
import type { Pass } from './pass.ts';
import { type Exchange, entriesOfReply, isUntraced, readExchange } from './reply-index.ts';
import { mayQuote, type Searched, withoutQuotes } from './reply-quotes.ts';
import { repliesPartition, UNTRACED } from './stored.ts';

const PAGE = 100;
const AT_ONCE = { concurrency: CALLS_AT_ONCE };

/**
 * Searches the replies that do not say what their handlers had read. A command that was listed here before it was answered
 * is moved to the lists of what its reply names.
 */
export async function eraseUntracedReplies(
  pass: Pass,
  from: string | undefined,
): Promise<EraserStep<string>> {
  const { deployment, erasure } = pass;
  const { runtime } = deployment;
  const quotes = await erasure.notes.quotes();
  if (!quotes) return {};
  const pk = repliesPartition(UNTRACED);
  const { items, more } = await runtime.store.query(pk, { from, limit: PAGE });

  async function visit(item: Item): Promise<Exchange | undefined> {
    const { key, value: log } = await recordOf<LogId>(runtime, item);
    const exchange = await readExchange(runtime, log);
    const entries = exchange ? entriesOfReply(deployment, exchange) : [];
    if (entries.some((entry) => entry.pk === pk)) return exchange;
    for (const entry of entries) await write(runtime, [await putRecord(runtime, entry, log)]);
    await write(runtime, [{ delete: key }]);
    return undefined;
  }

  const found = await eraseQuotes(pass, quotes, await pMap(items, visit, AT_ONCE));
  return { found, state: more ? `${items.at(-1)?.sk} ` : undefined };
}

export interface RepliesState {
  /** The sort key at which the notes of the next state or row begin, or of the one whose replies are being read. */
  readonly note: string;
  readonly from?: string;
}

/** Searches the replies that were made from the subject's states and rows. */
export async function eraseTracedReplies(
  pass: Pass,
  state: RepliesState = { note: READ_NOTES.from },
): Promise<EraserStep<RepliesState>> {
  const { deployment, erasure } = pass;
  const { runtime } = deployment;
  const quotes = await erasure.notes.quotes();
  if (!quotes) return {};
  const range = { ...READ_NOTES, from: state.note, limit: PAGE };
  const notes = await runtime.store.query(notesPartition(erasure.digest), range);
  const records = await Promise.all(notes.items.map((item) => recordOf<ReadNote>(runtime, item)));
  const found: Finding[] = [];
  let [next, searched] = [state.note, 0];
  for (const hash of distinct(records.map(({ value }) => value.hash))) {
    const { from: note, to } = readNotesOf(hash);
    const from = note === state.note ? state.from : undefined;
    const { items, more } = await runtime.store.query(repliesPartition(hash), { from, limit: PAGE });
    const read = async (item: Item) => readExchange(runtime, (await recordOf<LogId>(runtime, item)).value);
    found.push(...(await eraseQuotes(pass, quotes, await pMap(items, read, AT_ONCE))));
    if (more) return { found, state: { note, from: `${items.at(-1)?.sk} ` } };
    next = to;
    searched += items.length;
    if (searched >= PAGE) return { found, state: { note: next } };
  }
  return { found, state: notes.more ? { note: next } : undefined };
}

/** The reply to the subject's own command is left out, because it is erased as a whole. */
async function eraseQuotes(
  pass: Pass,
  quotes: Quotes,
  all: readonly (Exchange | undefined)[],
): Promise<Finding[]> {
  const { deployment, erasure } = pass;
  // Most replies have none of the subject's values, and need no further read.
  const suspects = all.filter(
    (one) =>
      one?.reply &&
      !pass.redact.concerns(one.command) &&
      mayQuote(deployment.app, { ...one, reply: one.reply, quotes }) &&
      isFirstVisit(erasure, `reply ${partitions.log(one.log)}`),
  );
  const searched = await withQuotesGiven(pass, suspects);
  const left = await withoutQuotes(pass, searched);
  const quoting = searched.filter((one) => left.has(one));
  // The note leads to the copies once the reply itself shows no quote.
  if (!erasure.dryRun) await pMap(quoting, ({ log }) => erasure.notes.addReply(log), AT_ONCE);
  for (const { log } of quoting) isFirstVisit(erasure, `copies ${partitions.log(log)}`);
  // A run must know of a placeholder before it can read one, so the copies come first.
  const copies = await eraseCopies(pass, quoting, left);
  async function erase(one: Exchange & Searched): Promise<Finding> {
    const { log, command, item } = one;
    if (item && !erasure.dryRun) await rewriteRecord(deployment.runtime, item, { value: left.get(one) });
    return { place: 'quotes', where: `the reply to ${command.type} in ${log.stream}/${log.key}` };
  }

  return [...(await pMap(quoting, erase, AT_ONCE)), ...copies];
}

/** Finds the values that each command's handler can have been given. If a reply has any other, that is chance. */
async function withQuotesGiven(
  { deployment, erasure: { notes } }: Pass,
  all: readonly (Exchange | undefined)[],
): Promise<(Exchange & Searched)[]> {
  async function search(exchange: Exchange | undefined): Promise<(Exchange & Searched)[]> {
    if (!exchange?.reply) return [];
    const { log, command, reply } = exchange;
    // The values of a correction to the command are noted under its inbox log.
    const given = [readHash(log), readHash(command.target), ...(reply.read ?? [])];
    const quotes = await (isUntraced(deployment, exchange) ? notes.quotes() : notes.quotesFrom(given));
    return quotes ? [{ ...exchange, reply, quotes: quotes.except(reply.ownWords) }] : [];
  }

  return (await pMap(all, search, AT_ONCE)).flat();
}

/** Looks again for copies of a page of the noted replies, because work in flight may have made one since. */
export async function eraseLaterCopies(
  pass: Pass,
  from: string = REPLY_NOTES.from,
): Promise<EraserStep<string>> {
  const { deployment, erasure } = pass;
  const { runtime } = deployment;
  const range = { ...REPLY_NOTES, from, limit: PAGE };
  const { items, more } = await runtime.store.query(notesPartition(erasure.digest), range);
  async function read(note: Item): Promise<Exchange | undefined> {
    const { log } = (await recordOf<ReplyNote>(runtime, note)).value;
    return isFirstVisit(erasure, `copies ${partitions.log(log)}`) ? readExchange(runtime, log) : undefined;
  }

  const found = await eraseCopies(pass, await withQuotesGiven(pass, await pMap(items, read, AT_ONCE)));
  return { found, state: more ? `${items.at(-1)?.sk} ` : undefined };
}

/** `left` has what is to replace the replies that are not erased yet. */
async function eraseCopies(
  pass: Pass,
  all: readonly (Exchange & Searched)[],
  left?: ReadonlyMap<Answered, Reply>,
): Promise<Finding[]> {
  const { deployment, erasure } = pass;
  const contentOf = (reply: Reply): unknown => ('result' in reply ? reply.result : reply.refusal);
  async function quoting(one: Exchange & Searched): Promise<QuotingReply> {
    const reply = left?.get(one) ?? one.reply;
    const fields = changedFields(contentOf(one.reply), contentOf(reply));
    return { ...one, reply, fields, own: await ownValuesOf(pass, one.command) };
  }

  const replies = await pMap(all, quoting, AT_ONCE);
  const found: Finding[] = [];
  for (const eraser of pass.erasers)
    found.push(...((await eraser.inReplies?.(deployment, erasure, replies)) ?? []));
  return found;
}
