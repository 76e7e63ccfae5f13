// A handler can answer anybody's command from a state or a row that holds the subject's data. The index lists each reply
// under what its handler was given, so that the subject's logs and rows lead to the replies that can quote them.

import { addedBy, DISCARDED, progressItemKey, type Reply } from '../../core/delivery/index.ts';
import { fieldNamesOf, isChoice, readHash } from '../../core/erasure/index.ts';
import {
  type Commit,
  type Content,
  contentOf,
  inboxLog,
  type OutboxMessage,
  readHead,
} from '../../core/log/index.ts';
import type { Item, ItemKey, Ports } from '../../core/ports/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import { type LogId, recordOf, rereading, sameLog } from '../../core/store/index.ts';
import { findMessageType } from '../../model/app.ts';
import { listedReplyKey, UNTRACED } from './stored.ts';

/** A command whose sender waits for a reply, with that reply once there is one. */
export interface Exchange {
  readonly log: LogId;
  readonly command: OutboxMessage;
  readonly sentAt: number;
  readonly item?: Item;
  readonly reply?: Reply;
}

/** Undefined unless this is the inbox log of such a command. */
export async function readExchange(ports: Ports, log: LogId): Promise<Exchange | undefined> {
  const head = await readHead(ports, log);
  return head && exchangeIn(ports, head, await contentOf(ports, head));
}

export async function exchangeIn(
  ports: Ports,
  { log, time: sentAt }: Commit,
  { sends: [command] }: Content,
): Promise<Exchange | undefined> {
  if (!command?.awaited || !sameLog(log, inboxLog(command.to, log.key))) return undefined;
  return rereading(async () => {
    const item = await ports.store.get(progressItemKey({ ...log, subscriber: command.to }));
    return {
      log,
      command,
      sentAt,
      item,
      reply: item && (await recordOf<Reply | undefined>(ports, item)).value,
    };
  });
}

/** The index entries of a command's reply. A reply that says nothing beyond its command has none. */
export function entriesOfReply(deployment: Deployment, exchange: Exchange): ItemKey[] {
  const { log, command, sentAt, reply } = exchange;
  if (reply && !saysMore(deployment, command, reply)) return [];
  const lists = [
    ...(command.target.stream ? [readHash(command.target)] : []),
    ...(isUntraced(deployment, exchange) ? [UNTRACED] : (reply?.read ?? [])),
  ];
  return lists.map((list) => listedReplyKey(list, log, sentAt, reply?.sequence));
}

function saysMore({ app }: Deployment, command: OutboxMessage, reply: Reply): boolean {
  if (addedBy(reply, command.data).length > 0) return true;
  const type = findMessageType(app, command.type);
  const schema = type?.kind === 'command' ? type.result : undefined;
  const known = new Set(fieldNamesOf(command.data));
  const keys = 'result' in reply ? fieldNamesOf(reply.result) : [];
  return keys.some((key) => !known.has(key) && !(schema && isChoice(schema, key)));
}

/** The `keyedBy` of today's views. */
export function viewKeyings({ wiring }: Runtime): string[] {
  return Object.values(wiring.subscribers).flatMap(({ keyedBy }) => keyedBy ?? []);
}

/**
 * Whether the reply could quote anything: it is an operator's reason, its handler had `reads` and it does not name them,
 * or it names a row of a view that has since been removed or has another `key` or `evolve`.
 */
export function isUntraced(
  { app: { declared }, runtime }: Deployment,
  { command, reply }: Pick<Exchange, 'command' | 'reply'>,
): boolean {
  if (reply?.read) return reply.keyedBy?.some((one) => !viewKeyings(runtime).includes(one)) ?? false;
  if (reply && 'refusal' in reply && reply.refusal.code === DISCARDED) return true;
  const handler = declared.find(({ id }) => id === command.to)?.definition;
  // A handler that has left the app may have had some.
  return !handler || ('reads' in handler && Object.keys(Object(handler.reads)).length > 0);
}
