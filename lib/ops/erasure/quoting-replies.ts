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
  rewriteRecord,
} from '../../core/erasure/index.ts';
import type { OutboxMessage } from '../../core/log/index.ts';
import type { Item } from '../../core/ports/index.ts';
import { type LogId, partitions, putRecord, recordOf, write } from '../../core/store/index.ts';
import { type App, findMessageType } from '../../model/app.ts';
import { ownValuesOf } from './own-values.ts';
import type { Pass } from './pass.ts';
import { type Exchange, entriesOfReply, readExchange } from './reply-index.ts';
import { repliesPartition, UNTRACED } from './stored.ts';

const PAGE = 100;
const AT_ONCE = { concurrency: CALLS_AT_ONCE };

/** Searches the replies of which nothing says what their handlers had read. One that says so by now moves to its lists. */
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
  /** The sort key of the next note of a state or a row, or of the one whose replies are being read. */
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
  for (const note of notes.items) {
    const { hash } = (await recordOf<ReadNote>(runtime, note)).value;
    const from = note.sk === state.note ? state.from : undefined;
    const { items, more } = await runtime.store.query(repliesPartition(hash), { from, limit: PAGE });
    if (items.length === 0) continue;
    await pMap(
      items,
      async (item) => {
        const log = (await recordOf<LogId>(runtime, item)).value;
        await noteIfQuoting(pass, quotes, log, await readExchange(runtime, log));
      },
      AT_ONCE,
    );
    return { state: more ? { note: note.sk, from: `${items.at(-1)?.sk} ` } : { note: `${note.sk} ` } };
  }
  return { state: notes.more ? { note: `${notes.items.at(-1)?.sk} ` } : undefined };
}

/** Once a reply is erased, only its note leads to its copies. The reply to the subject's own command goes as a whole. */
async function noteIfQuoting(pass: Pass, quotes: Quotes, log: LogId, exchange?: Exchange): Promise<void> {
  const { app } = pass.deployment;
  if (!exchange?.reply || pass.redact.concerns(exchange.command)) return;
  const { command, reply } = exchange;
  // The other person's values are read only for the few replies that have one of the subject's.
  if (!withoutQuotes(app, quotes, command, reply)) return;
  if (withoutQuotes(app, quotes, command, reply, await ownValuesOf(pass, command)))
    await pass.erasure.notes.addReply(log);
}

/** Erases the quotes from a page of the noted replies, and has the erasers do the same to their copies. */
export async function eraseQuotingReplies(
  pass: Pass,
  from: string = REPLY_NOTES.from,
): Promise<EraserStep<string>> {
  const { deployment, erasure } = pass;
  const { runtime, app } = deployment;
  const quotes = await erasure.notes.quotes();
  if (!quotes) return {};
  const range = { ...REPLY_NOTES, from, limit: PAGE };
  const { items, more } = await runtime.store.query(notesPartition(erasure.digest), range);
  const found: Finding[] = [];

  async function erase(note: Item): Promise<QuotingReply[]> {
    const { log } = (await recordOf<ReplyNote>(runtime, note)).value;
    if (!isFirstVisit(erasure, `reply ${partitions.log(log)}`)) return [];
    const { command, item, reply } = (await readExchange(runtime, log)) ?? {};
    if (!command || !item || !reply) return [];
    const own = await ownValuesOf(pass, command);
    const value = quotes && withoutQuotes(app, quotes, command, reply, own);
    if (value)
      found.push({ place: 'quotes', where: `the reply to ${command.type} in ${log.stream}/${log.key}` });
    if (value && !erasure.dryRun) await rewriteRecord(runtime, item, { value });
    return [{ log, command, own }];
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
