// Erases the subject's values from the replies to other people's commands, and from the copies of those replies.

import pMap from 'p-map';
import { CALLS_AT_ONCE, type Reply } from '../../core/delivery/index.ts';
import {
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
import type { OutboxMessage } from '../../core/log/index.ts';
import { distinct, type Item } from '../../core/ports/index.ts';
import { type LogId, partitions, putRecord, recordOf, write } from '../../core/store/index.ts';
import { type App, findMessageType } from '../../model/app.ts';
import { ownValuesOf } from './own-values.ts';
import type { Pass } from './pass.ts';
import { type Exchange, entriesOfReply, isUntraced, readExchange } from './reply-index.ts';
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

  async function visit(item: Item): Promise<void> {
    const { key, value: log } = await recordOf<LogId>(runtime, item);
    const exchange = await readExchange(runtime, log);
    const entries = exchange ? entriesOfReply(deployment, log, exchange) : [];
    if (quotes && entries.some((entry) => entry.pk === pk)) return noteIfQuoting(pass, quotes, log, exchange);
    for (const entry of entries) await write(runtime, [await putRecord(runtime, entry, log)]);
    await write(runtime, [{ delete: key }]);
  }

  await pMap(items, visit, AT_ONCE);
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
    await pMap(
      items,
      async (item) => {
        const log = (await recordOf<LogId>(runtime, item)).value;
        await noteIfQuoting(pass, quotes, log, await readExchange(runtime, log));
      },
      AT_ONCE,
    );
    if (more) return { state: { note, from: `${items.at(-1)?.sk} ` } };
    next = to;
    searched += items.length;
    if (searched >= PAGE) return { state: { note: next } };
  }
  return { state: notes.more ? { note: next } : undefined };
}

/**
 * Notes a reply that quotes the subject, so that its copies can still be found once it is erased. The reply to the
 * subject's own command needs no note, because it is erased as a whole.
 */
async function noteIfQuoting(pass: Pass, quotes: Quotes, log: LogId, exchange?: Exchange): Promise<void> {
  const { app } = pass.deployment;
  if (!exchange?.reply || pass.redact.concerns(exchange.command)) return;
  const { command, reply } = exchange;
  // Most replies have none of the subject's values, and need no further read.
  if (!withoutQuotes(app, quotes, command, reply)) return;
  const given = await quotesGivenFor(pass, log, exchange);
  if (given && withoutQuotes(app, given, command, reply, await ownValuesOf(pass, command)))
    await pass.erasure.notes.addReply(log);
}

/** Finds the values that a command's handler can have been given. If a reply has any other, that is chance. */
function quotesGivenFor(pass: Pass, log: LogId, exchange: Exchange): Promise<Quotes | undefined> {
  const { notes } = pass.erasure;
  const { command, reply } = exchange;
  if (isUntraced(pass.deployment.app, exchange)) return notes.quotes();
  // The values of a correction to the command are noted under its inbox log.
  return notes.quotesFrom([readHash(log), readHash(command.target), ...(reply?.read ?? [])]);
}

/** Erases the quotes from a page of the noted replies, and has the erasers do the same to their copies. */
export async function eraseQuotingReplies(
  pass: Pass,
  from: string = REPLY_NOTES.from,
): Promise<EraserStep<string>> {
  const { deployment, erasure } = pass;
  const { runtime, app } = deployment;
  const range = { ...REPLY_NOTES, from, limit: PAGE };
  const { items, more } = await runtime.store.query(notesPartition(erasure.digest), range);
  const found: Finding[] = [];

  async function erase(note: Item): Promise<QuotingReply[]> {
    const { log } = (await recordOf<ReplyNote>(runtime, note)).value;
    if (!isFirstVisit(erasure, `reply ${partitions.log(log)}`)) return [];
    const { command, item, reply } = (await readExchange(runtime, log)) ?? {};
    if (!command || !item || !reply) return [];
    const quotes = await quotesGivenFor(pass, log, { command, reply });
    if (!quotes) return [];
    const own = await ownValuesOf(pass, command);
    const value = withoutQuotes(app, quotes, command, reply, own);
    if (value)
      found.push({ place: 'quotes', where: `the reply to ${command.type} in ${log.stream}/${log.key}` });
    if (value && !erasure.dryRun) await rewriteRecord(runtime, item, { value });
    return [{ log, command, quotes, own }];
  }

  const replies = (await pMap(items, erase, AT_ONCE)).flat();
  for (const eraser of pass.erasers)
    found.push(...((await eraser.inReplies?.(deployment, erasure, replies)) ?? []));
  return { found, state: more ? `${items.at(-1)?.sk} ` : undefined };
}

/** Undefined if the reply quotes nothing. */
export function withoutQuotes(
  app: App,
  quotes: Quotes,
  command: OutboxMessage,
  reply: Reply,
  own?: readonly string[],
): Reply | undefined {
  if ('refusal' in reply) {
    const refusal = quotes.fromRefusal(reply.refusal, own);
    return refusal === reply.refusal ? undefined : { ...reply, refusal };
  }
  const type = findMessageType(app, command.type);
  const result = quotes.fromData(reply.result, type?.kind === 'command' ? type.result : undefined, own);
  return result === reply.result ? undefined : { ...reply, result };
}
