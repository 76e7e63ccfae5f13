// A sender that gets no reply, as with `wait=0`, may send its next command while the first is still in the queue. The API
// could decide that one at once, and so ahead of the first. A note of the key's last such command sends it to the queue too.

import pMap from 'p-map';
import { progressItemKey, type Reply } from '../delivery/stored.ts';
import type { OutboxMessage } from '../log/entries.ts';
import { inboxLog } from '../log/inbox.ts';
import { isFinished, progressInItem } from '../log/progress.ts';
import { isUnavailable } from '../ports/unavailable.ts';
import type { Grants, Wiring } from '../runtime/plan.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { write } from '../store/items.ts';
import { putRecord, readValue } from '../store/records.ts';
import { awaitReply } from './commands.ts';
import { type LastQueued, lastQueuedKey, lastQueuedPartition } from './stored.ts';

/**
 * If two commands are sent at once, the note may name the earlier one. So a note younger than this counts as queued,
 * whichever command it names.
 */
const RECENT_MS = 1000;

/** A queue keeps a message for at most this long. */
const KEEP_SECONDS = 14 * 86_400;

const WRITES_AT_ONCE = 25;

type Command = OutboxMessage & { readonly id: string };

/** Only an aggregate with an open command is ever decided by the API. */
function mayDecideAtOnce({ commands }: Wiring, handler: string): boolean {
  return Object.values(commands).some((one) => one.handler === handler && one.open && one.stream);
}

/** What a function needs to call `noteQueued` for commands to this handler. */
export function notingGrants(wiring: Wiring, handler: string): Grants {
  return mayDecideAtOnce(wiring, handler) ? { write: [lastQueuedPartition(handler, '*')] } : {};
}

/** Call it before a sender is told that these commands are stored, if it gets no reply to them. */
export async function noteQueued(runtime: Runtime, commands: readonly Command[]): Promise<void> {
  const at = runtime.clock.now();
  const due = commands.filter(
    ({ to, notBefore = 0 }) => notBefore <= at && mayDecideAtOnce(runtime.wiring, to),
  );
  const lastOfEachKey = new Map(due.map((command) => [lastQueuedKey(command).pk, command]));
  const expires = Math.floor(at / 1000) + KEEP_SECONDS;
  const note = async (command: Command): Promise<unknown> => {
    const value: LastQueued = { id: command.id, at };
    return write(runtime, [await putRecord(runtime, lastQueuedKey(command), value, { expires })]);
  };
  await pMap(lastOfEachKey.values(), note, { concurrency: WRITES_AT_ONCE }).catch((error) => {
    // The commands are stored, and a 503 would tell the sender to send them again.
    if (!isUnavailable(error)) throw error;
  });
}

/** Whether a command for the same key, whose sender got no reply, may still be in the queue. */
export async function isBehindQueued(runtime: Runtime, command: Command): Promise<boolean> {
  const last = await readValue<LastQueued>(runtime, lastQueuedKey(command));
  if (!last) return false;
  if (Math.abs(runtime.clock.now() - last.at) < RECENT_MS) return true;
  const cursor = { ...inboxLog(command.to, last.id), subscriber: command.to };
  return !isFinished(progressInItem(await runtime.store.get(progressItemKey(cursor))));
}

/** The reply to a command that this request has just queued. Undefined if there is none after `seconds`. */
export async function replyToQueued(
  runtime: Runtime,
  command: Command,
  seconds: number,
): Promise<Reply | undefined> {
  const pauseMs = Math.min(runtime.settings.quickestReplyMs ?? 0, seconds * 1000);
  if (pauseMs > 0) await runtime.clock.sleep(pauseMs);
  const left = seconds - pauseMs / 1000;
  const reply = seconds > 0 ? await awaitReply(runtime, command.to, command.id, left) : undefined;
  if (!reply) await noteQueued(runtime, [command]);
  return reply;
}
