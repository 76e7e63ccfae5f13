// A large reply leaves its blob behind when its queue is removed: for ever under 0.1.0, and on AWS for as long as a backup
// may name it. The command that says whose reply it is may have expired, so an erasure deletes all such blobs. The bucket
// keeps them as earlier versions, and a restore brings back those that it needs.

import pMap from 'p-map';
import type { EraserStep, Erasure } from '../../core/erasure/index.ts';
import { distinct, type Ports } from '../../core/ports/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { blobPrefix, partitions } from '../../core/store/index.ts';
import { REPLY_QUEUE_PREFIX, topicKey, topicStream } from './stored.ts';

const AT_ONCE = { concurrency: 20 };

/** The names of all topics' blobs start with this. */
export const TOPIC_BLOBS = blobPrefix(partitions.stream(topicStream('')));

const REPLY_BLOBS = TOPIC_BLOBS + REPLY_QUEUE_PREFIX;

export function topicOfBlob(blob: string): string {
  return blob.slice(TOPIC_BLOBS.length, blob.lastIndexOf('/'));
}

/** Those of the blobs whose queues are stored, or those whose queues are not. A queue's record outlasts its commits. */
async function whereStored({ store }: Ports, blobs: readonly string[], isStored: boolean): Promise<string[]> {
  const records = await store.getMany(distinct(blobs.map(topicOfBlob)).map(topicKey));
  const stored = new Set(records.map((item) => item?.sk));
  return blobs.filter((blob) => stored.has(topicOfBlob(blob)) === isStored);
}

export async function removeReplyBlobs(
  { runtime }: Deployment,
  { dryRun }: Erasure,
  after: string | undefined,
): Promise<EraserStep<string>> {
  if (dryRun) return {};
  const { items, more } = await runtime.blobs.list(REPLY_BLOBS, after);
  await pMap(await whereStored(runtime, items, false), (blob) => runtime.blobs.delete(blob), AT_ONCE);
  return { state: more ? items.at(-1) : undefined };
}

/** Brings back the deleted blobs of the reply queues that a restored table has. */
export async function undeleteReplyBlobs(ports: Ports): Promise<void> {
  let after: string | undefined;
  do {
    const { names = [], last } = (await ports.blobs.listDeleted?.(REPLY_BLOBS, after)) ?? {};
    await pMap(await whereStored(ports, names, true), (blob) => ports.blobs.undelete?.(blob), AT_ONCE);
    after = last;
  } while (after !== undefined);
}
