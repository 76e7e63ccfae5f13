import type { Caller } from '../../model/auth.ts';
import type { AnyCommand, Key } from '../../model/messages.ts';
import { address } from '../contracts/address.ts';
import { checkedKey } from '../contracts/values.ts';
import type { Reply } from '../delivery/stored.ts';
import type { OutboxMessage } from '../log/entries.ts';
import { inboxLog } from '../log/inbox.ts';
import { isFinished, progressInItem } from '../log/progress.ts';
import { readHead } from '../log/read.ts';
import { required } from '../ports/required.ts';
import { assertNotExpired } from '../retention/inbox.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { newLongToken, write } from '../store/items.ts';
import { digest, partitions } from '../store/keys.ts';
import { poll } from '../store/poll.ts';
import { recordOf } from '../store/records.ts';
import { inboxWrites } from './append.ts';
import { earlierVersions } from './publication.ts';
import { assertNoConflict, repeatOf } from './repeats.ts';

export interface CommandRequest {
  readonly data: unknown;
  readonly key?: Key;
  readonly idempotencyKey?: string;
  readonly expectedVersion?: number;
  readonly source?: string;
  /** Who sends it, from a token that has been checked. */
  readonly caller?: Caller;
}

/** Validates a command from outside. Its id is the correlation id of all its effects, and the key of its reply. */
export function addressCommand(
  runtime: Runtime,
  type: AnyCommand,
  request: CommandRequest,
): OutboxMessage & { id: string } {
  const { idempotencyKey, expectedVersion, source = 'api', caller } = request;
  // Each caller has idempotency keys of their own, so nobody can take another's key or get another's reply with it.
  const owner = caller ? [caller.id] : [];
  const unique =
    idempotencyKey === undefined
      ? newLongToken(runtime)
      : digest(...owner, checkedKey(idempotencyKey, 'Idempotency-Key'));
  const id = `${type.type}_${unique}`;
  const context = { wiring: runtime.wiring, now: runtime.clock.now() };
  const defaultKey = runtime.wiring.commands[type.type]?.stream ? undefined : unique;
  const send = address(context, type, request, { provenance: { source, hops: 0 }, defaultKey });
  return {
    ...send,
    id,
    expectedVersion: expectedVersion ?? undefined,
    awaited: true,
    ...(caller && { caller }),
  };
}

/** Stores a command for its handler, once for each id. */
export async function sendCommand(
  runtime: Runtime,
  type: AnyCommand,
  send: OutboxMessage & { id: string },
): Promise<void> {
  const publication = { copies: [], command: send, earlier: earlierVersions(type, send.data) };
  const [conflict] = await write(runtime, await inboxWrites(runtime, [publication]));
  if (!conflict) return;
  const stored = required(conflict.existing, `the stored command ${send.id}`);
  assertNoConflict([await repeatOf(runtime, publication, stored)]);
}

/** The subscriber that answers the command with this correlation id. */
export function handlerOfRequest({ wiring }: Runtime, correlationId: string): string | undefined {
  const type = correlationId.slice(0, Math.max(correlationId.lastIndexOf('_'), 0));
  return Object.hasOwn(wiring.commands, type) ? wiring.commands[type]?.handler : undefined;
}

/** Throws if the command has expired. */
export async function wasRequested(runtime: Runtime, handler: string, key: string): Promise<boolean> {
  const commit = await readHead(runtime, inboxLog(handler, key));
  if (commit) assertNotExpired(commit);
  return commit !== undefined;
}

/** The reply to the inbox message with this key. Undefined if there is none after `seconds`. */
export function awaitReply(
  runtime: Runtime,
  handler: string,
  key: string,
  seconds: number,
): Promise<Reply | undefined> {
  const pk = partitions.progress(handler, inboxLog(handler, key));
  return poll(runtime, [pk], seconds, async () => {
    const item = await runtime.store.get({ pk, sk: '-' });
    if (!item || !isFinished(progressInItem(item))) return undefined;
    return (await recordOf<Reply | undefined>(runtime, item)).value;
  });
}
