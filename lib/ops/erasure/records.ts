// The record of an erasure is kept in the table and in a blob. A restore of the table leaves the blobs as they are, so a
// blob without its item is an erasure that the restored data has not had.

import pMap from 'p-map';
import { newJob, putJob } from '../../core/jobs/index.ts';
import type { Ports, Write } from '../../core/ports/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { ERASURE_BLOBS, putRecord, valuesIn, write } from '../../core/store/index.ts';
import { personalTypes } from './messages.ts';
import { completeErasures } from './owners.ts';
import { undeleteBlobs } from './record-blobs.ts';
import { checkIndex } from './reindex.ts';
import {
  ERASURE_JOB,
  type ErasureParams,
  type ErasureRecord,
  RECORDS,
  recordBlob,
  recordKey,
} from './stored.ts';

const AT_ONCE = { concurrency: 10 };

export async function keepRecord(ports: Ports, record: ErasureRecord): Promise<void> {
  // The item goes first, or a deploy between the two writes would take this for a restore.
  await write(ports, [await putRecord(ports, recordKey(record.id), record)]);
  await ports.blobs.put(recordBlob(record.id), JSON.stringify(record));
}

export async function readErasures(ports: Ports): Promise<ErasureRecord[]> {
  return valuesIn<ErasureRecord>(ports, RECORDS);
}

/** The writes that store a record which the table lacks, and start the job that applies its erasure again. */
export async function applyAgain(ports: Ports, again: ErasureRecord, by: string): Promise<Write[]> {
  const params: ErasureParams = { digest: again.digest, dryRun: false, again, from: again.from };
  return [
    await putRecord(ports, recordKey(again.id), again, { expect: 0 }),
    await putJob(ports, newJob(ports, ERASURE_JOB, params, by), 0),
  ];
}

export async function deployErasure(deployment: Deployment): Promise<void> {
  const { runtime, app } = deployment;
  await checkIndex(deployment);
  await completeErasures(deployment);
  if (personalTypes(app).size === 0) return;
  const known = new Map((await readErasures(runtime)).map((record) => [recordBlob(record.id), record]));
  const unfinished: ErasureRecord[] = [];
  for (let after: string | undefined, more = true; more; ) {
    const page = await runtime.blobs.list(ERASURE_BLOBS, after);
    const blobs = page.items.filter((blob) => !known.get(blob)?.finishedAt);
    unfinished.push(
      ...(await pMap(blobs, async (blob) => JSON.parse(await runtime.blobs.get(blob)), AT_ONCE)),
    );
    after = page.items.at(-1);
    more = page.more;
  }
  if (unfinished.length === 0) return;
  const lacking = unfinished.filter(({ id }) => !known.has(recordBlob(id)));
  // The table may also be from the middle of an erasure, whose job is then in it and goes on.
  await undeleteBlobs(runtime, {
    all: lacking.length > 0 || unfinished.some(({ finishedAt }) => finishedAt),
  });
  await pMap(
    lacking,
    async (record) => write(runtime, await applyAgain(runtime, record, 'restore')),
    AT_ONCE,
  );
}
