// Erases the subject's values from the replies to other people's commands, and from the copies of those replies.

import pMap from 'p-map';
import { CALLS_AT_ONCE } from '../../core/delivery/index.ts';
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
export async function findUntracedReplies(pass: Pass, from: string | undefined): Promise<EraserStep<string>> {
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

  await noteQuoting(pass, quotes, await pMap(items, visit, AT_ONCE));
  return { state: more ? `${items.at(-1)?.sk} ` : undefined };
}

export interface RepliesState {
  /** The sort key at which the notes of the next state or row begin, or of the one whose replies are being read. */
  readonly note: string;
  readonly from?: string;
}

/** Searches the replies that were made from the subject's states and rows. */
export async function findTracedReplies(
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
  let [next, searched] = [state.note, 0];
  for (const hash of distinct(records.map(({ value }) => value.hash))) {
    const { from: note, to } = readNotesOf(hash);
    const from = note === state.note ? state.from : undefined;
    const { items, more } = await runtime.store.query(repliesPartition(hash), { from, limit: PAGE });
    const read = async (item: Item) => readExchange(runtime, (await recordOf<LogId>(runtime, item)).value);
    await noteQuoting(pass, quotes, await pMap(items, read, AT_ONCE));
    if (more) return { state: { note, from: `${items.at(-1)?.sk} ` } };
    next = to;
    searched += items.length;
    if (searched >= PAGE) return { state: { note: next } };
  }
  return { state: notes.more ? { note: next } : undefined };
}

/**
 * Notes the replies that quote the subject, so that their copies can still be found once they are erased. The reply to the
 * subject's own command needs no note, because it is erased as a whole.
 */
async function noteQuoting(
  pass: Pass,
  quotes: Quotes,
  all: readonly (Exchange | undefined)[],
): Promise<void> {
  // Most replies have none of the subject's values, and need no further read.
  const suspects = all.filter(
    (one) =>
      one?.reply &&
      !pass.redact.concerns(one.command) &&
      mayQuote(pass.deployment.app, { ...one, reply: one.reply, quotes }),
  );
  const searched = await withQuotesGiven(pass, suspects);
  const left = await withoutQuotes(pass, searched);
  const quoting = searched.filter((one) => left.has(one));
  await pMap(quoting, ({ log }) => pass.erasure.notes.addReply(log), AT_ONCE);
}

/** Finds the values that each command's handler can have been given. If a reply has any other, that is chance. */
async function withQuotesGiven(
  { deployment: { app }, erasure: { notes } }: Pass,
  all: readonly (Exchange | undefined)[],
): Promise<(Exchange & Searched)[]> {
  async function search(exchange: Exchange | undefined): Promise<(Exchange & Searched)[]> {
    if (!exchange?.reply) return [];
    const { log, command, reply } = exchange;
    // The values of a correction to the command are noted under its inbox log.
    const given = [readHash(log), readHash(command.target), ...(reply.read ?? [])];
    const quotes = await (isUntraced(app, exchange) ? notes.quotes() : notes.quotesFrom(given));
    return quotes ? [{ ...exchange, reply, quotes }] : [];
  }

  return (await pMap(all, search, AT_ONCE)).flat();
}

/** Erases the quotes from a page of the noted replies, and has the erasers do the same to their copies. */
export async function eraseQuotingReplies(
  pass: Pass,
  from: string = REPLY_NOTES.from,
): Promise<EraserStep<string>> {
  const { deployment, erasure } = pass;
  const { runtime } = deployment;
  const range = { ...REPLY_NOTES, from, limit: PAGE };
  const { items, more } = await runtime.store.query(notesPartition(erasure.digest), range);

  async function read(note: Item): Promise<Exchange | undefined> {
    const { log } = (await recordOf<ReplyNote>(runtime, note)).value;
    return isFirstVisit(erasure, `reply ${partitions.log(log)}`) ? readExchange(runtime, log) : undefined;
  }

  const searched = await withQuotesGiven(pass, await pMap(items, read, AT_ONCE));
  const left = await withoutQuotes(pass, searched);
  async function quoting(one: Exchange & Searched): Promise<QuotingReply> {
    const reply = left.get(one) ?? one.reply;
    const fields =
      'result' in reply && 'result' in one.reply ? changedFields(one.reply.result, reply.result) : [];
    return { ...one, reply, fields, own: await ownValuesOf(pass, one.command) };
  }

  // A run must know of a placeholder before it can read one, so the copies come first.
  const replies = await pMap(searched, quoting, AT_ONCE);
  const found: Finding[] = [];
  for (const eraser of pass.erasers)
    found.push(...((await eraser.inReplies?.(deployment, erasure, replies)) ?? []));

  async function erase(one: Exchange & Searched): Promise<void> {
    const { log, command, item } = one;
    const value = left.get(one);
    if (!value || !item) return;
    found.push({ place: 'quotes', where: `the reply to ${command.type} in ${log.stream}/${log.key}` });
    if (!erasure.dryRun) await rewriteRecord(runtime, item, { value });
  }

  await pMap(searched, erase, AT_ONCE);
  return { found, state: more ? `${items.at(-1)?.sk} ` : undefined };
}
