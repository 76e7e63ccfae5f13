// A command's reply is stored in one transaction with its events, but DynamoDB may show the reply a moment earlier.
// Readers use these functions so that a caller who has a reply also finds its events.

import type { Ports } from '../ports/ports.ts';
import { type LogId, partitions } from '../store/keys.ts';
import type { Commit } from './commit.ts';
import { readHead, readPage } from './read.ts';
import { slotOf } from './stored.ts';

/**
 * Whether a commit follows `head`, after waiting for a transaction that is storing one. It is always false in a store
 * whose readers see each write whole.
 */
export async function hasCommitAfter(
  { store }: Ports,
  log: LogId,
  head: Commit | undefined,
): Promise<boolean> {
  const { sequence = 0, number = 0 } = head ?? {};
  return (
    (await store.awaitWrite?.({ pk: partitions.log(log), sk: slotOf(sequence + 1, number + 1) })) ?? false
  );
}

/** Waits for a transaction that is adding to the log. */
export async function awaitLastCommit(ports: Ports, log: LogId): Promise<void> {
  if (ports.store.awaitWrite) await hasCommitAfter(ports, log, await readHead(ports, log));
}

/** Like `readPage`, but it includes the events of a transaction that is still being stored. */
export async function readLatestPage(
  ports: Ports,
  log: LogId,
  after: number,
  limit: number,
): ReturnType<typeof readPage> {
  const read = (): ReturnType<typeof readPage> => readPage(ports, log, after, limit);
  if (!ports.store.awaitWrite) return read();
  const [page, head] = await Promise.all([read(), readHead(ports, log)]);
  if (page.more) return page;
  const end = page.events.at(-1)?.envelope.sequence ?? after;
  return (await hasCommitAfter(ports, log, head)) || end < (head?.sequence ?? 0) ? read() : page;
}
