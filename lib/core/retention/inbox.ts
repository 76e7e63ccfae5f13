import { BatonError } from '../../model/errors.ts';
import { type Commit, commitOf } from '../log/commit.ts';
import type { OutboxMessage } from '../log/entries.ts';
import { inboxLog } from '../log/inbox.ts';
import { encodeProgress, isFinished, progressInItem } from '../log/progress.ts';
import { readHead } from '../log/read.ts';
import { slotOf } from '../log/stored.ts';
import { limits } from '../ports/limits.ts';
import type { Item, Ports, Write } from '../ports/ports.ts';
import { tryWrite } from '../store/conflicts.ts';
import { newToken } from '../store/items.ts';
import { logOfPartition, partitions, streams } from '../store/keys.ts';
import { jsonBytes } from '../store/page.ts';
import { isStub, ownBlobRemoval, removalWithBlob, removeItems, stubOf } from './removal.ts';
import { stubEntry } from './stored.ts';

/** No copy of a request or of a wake-up is still on its way after this long. */
const REMEMBERED_SECONDS = 30 * 86_400;

/** An inbox message with its receiver's progress. */
export interface Posted {
  readonly receiver: string;
  readonly commit: Commit;
  readonly item: Item;
  readonly progress?: Item;
  readonly isFinished: boolean;
}

/** The messages under these keys, leaving out those that have expired or never existed. */
export async function readPosted(ports: Ports, receiver: string, keys: readonly string[]): Promise<Posted[]> {
  const logs = keys.map((key) => inboxLog(receiver, key));
  const items = await ports.store.getMany(
    logs.flatMap((log) => [
      { pk: partitions.log(log), sk: slotOf(1, 1) },
      { pk: partitions.progress(receiver, log), sk: '-' },
    ]),
  );
  return logs.flatMap((log, index) => {
    const [item, progress] = items.slice(2 * index, 2 * index + 2);
    if (!item || isStub(commitOf(log, item))) return [];
    return {
      receiver,
      commit: commitOf(log, item),
      item,
      progress,
      isFinished: isFinished(progressInItem(progress)),
    };
  });
}

/**
 * Removes a finished message with its reply and its corrections. A stub keeps its key from being used again, for ever
 * with `forGood` and otherwise for a month. Its progress stays for that month too, without the reply, for a worker that
 * has just read the message. The store may then delete the two in any order, since neither holds anything to run.
 */
export async function expirePosted(
  ports: Ports,
  posted: Posted,
  { forGood }: { forGood: boolean },
): Promise<void> {
  const { receiver, commit, item, progress } = posted;
  if (!progress || !posted.isFinished) return;
  const expires = Math.floor(ports.clock.now() / 1000) + REMEMBERED_SECONDS;
  const life = forGood ? { indexes: [stubEntry(commit.log)] } : { expires };
  const { pk, sk, format, revision: expect = 0 } = progress;
  const revision = expect + 1;
  const body = JSON.stringify(encodeProgress({ ...progressInItem(progress), revision }));
  await removeItems(ports, partitions.corrections(receiver, commit.log));
  await tryWrite(ports, [
    { put: stubOf(ports, commit.log, { time: commit.time, events: 0, ...life }) },
    { put: { pk, sk, format, token: newToken(ports), revision, body, expires }, expect },
    ...ownBlobRemoval(ports, item),
    ...ownBlobRemoval(ports, progress),
  ]);
}

/** The writes that remove a message without a trace, so that its key can be used again. */
export function removalOfPosted(ports: Ports, { item, progress }: Posted): Write[] {
  return [item, progress].flatMap((stored) => (stored ? removalWithBlob(ports, stored) : []));
}

/**
 * Throws if a large command repeats one that has expired. Call it before the command's blob is stored, because nothing
 * would remove that blob once the write had shown the command to be a repeat.
 */
export async function assertNoLargeRepeat(
  ports: Ports,
  command: OutboxMessage & { id: string },
): Promise<void> {
  if (jsonBytes(command) <= limits.commitBytes / 2) return;
  const commit = await readHead(ports, inboxLog(command.to, command.id));
  if (commit) assertNotExpired(commit);
}

/**
 * Writes that make the rewrite of an inbox's commit conflict with its expiry. Otherwise the message could come back in
 * place of its stub, and run again once its progress is gone. Undefined if it has expired already.
 */
export async function guardAgainstExpiry(ports: Ports, commit: Item): Promise<Write[] | undefined> {
  const log = logOfPartition(commit.pk);
  if (!log?.stream.startsWith(streams.inbox(''))) return [];
  const receiver = log.stream.slice(streams.inbox('').length);
  const progress = await ports.store.get({ pk: partitions.progress(receiver, log), sk: '-' });
  if (!progress || !isFinished(progressInItem(progress))) return [];
  if (progress.expires !== undefined) return undefined;
  return [{ put: { ...progress, token: newToken(ports), wakeups: undefined }, expect: progress.revision }];
}

export function assertNotExpired(commit: Commit): void {
  if (!isStub(commit)) return;
  const message = `The command ${commit.log.key} was answered, and it has expired together with its reply. It is not carried out again.`;
  throw new BatonError('command-expired', message, { status: 410 });
}
