// A large record leaves a blob behind when it is replaced or deleted, and when its write crashes or loses a race. Nothing
// says whose data such a blob holds, so an erasure deletes them all. On AWS a backup of the table may still name one. The
// bucket keeps a deleted blob as an earlier version for as long as that backup lasts, and a restore brings it back.

import pMap from 'p-map';
import type { EraserStep } from '../../core/erasure/index.ts';
import { type Item, type ItemKey, MAX_SKEW_MS, type Ports } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import {
  deleteBlob,
  ERASURE_BLOBS,
  encodeWakeups,
  isRecordBlob,
  parseRecordBlob,
  putRecord,
  putRecordBlob,
  readValue,
  recordBlobOf,
  removalOf,
  tryWrite,
  write,
} from '../../core/store/index.ts';
import { undeleteReplyBlobs } from '../../features/topics/index.ts';
import type { Pass } from './pass.ts';
import { type Indexing, indexingKey, oldBlobsKey, type Wait } from './stored.ts';
import { secondsLeft, startWait } from './waiting.ts';

const AT_ONCE = { concurrency: 20 };

/** The blobs of commits and the records of erasures. They can be many, so a listing jumps over them. */
const OTHER_BLOBS = ['log/', ERASURE_BLOBS];

function nextAfter(last: string | undefined): string | undefined {
  const prefix = OTHER_BLOBS.find((one) => last?.startsWith(one));
  // The digit 0 is the character that follows the slash.
  return prefix ? prefix.replace(/\/$/, '0') : last;
}

interface RecordBlob {
  readonly blob: string;
  readonly key: ItemKey;
}

/** The blobs that were written up to a time, with the keys of their records. */
async function recordBlobsIn(ports: Ports, names: readonly string[], until: number): Promise<RecordBlob[]> {
  const old = names.filter((name) => (parseRecordBlob(name)?.time ?? 0) <= until);
  const found = await pMap(old, (name) => recordBlobOf(ports, name), AT_ONCE);
  return found.filter((one) => one !== undefined);
}

/** Those of the blobs that their items name, or those that they do not. */
async function whereNamed(
  { store }: Ports,
  blobs: readonly RecordBlob[],
  isNamed: boolean,
): Promise<string[]> {
  const items = await store.getMany(blobs.map(({ key }) => key));
  return blobs.filter(({ blob }, index) => (items[index]?.blob === blob) === isNamed).map(({ blob }) => blob);
}

export interface UnusedBlobsState {
  readonly task: 'look' | 'wait' | 'remove';
  /** Later blobs were written after the last round, which found nothing to erase. */
  readonly until: number;
  readonly after?: string;
  readonly wait?: Wait;
}

/** A blob is written before its item, so it is known to be unused only once its writer has ended. */
export async function removeUnusedBlobs(
  { deployment }: Pass,
  given: UnusedBlobsState | undefined,
): Promise<EraserStep<UnusedBlobsState>> {
  const { runtime } = deployment;
  const skewMs = runtime.settings.soleProcess ? 0 : MAX_SKEW_MS;
  const state: UnusedBlobsState = given ?? { task: 'look', until: runtime.clock.now() + skewMs };
  if (state.task === 'wait') {
    const wait = state.wait ?? startWait(deployment);
    const waitSeconds = secondsLeft(deployment, wait);
    return { state: { ...state, wait, task: waitSeconds > 0 ? 'wait' : 'remove' }, waitSeconds };
  }
  const { items, more } = await runtime.blobs.list('', state.after);
  const unused = await whereNamed(runtime, await recordBlobsIn(runtime, items, state.until), false);
  // The wait starts once every clock has passed `until`.
  if (unused.length > 0 && state.task === 'look')
    return { state: { ...state, task: 'wait' }, waitSeconds: (2 * skewMs) / 1000 + 1 };
  await pMap(unused, (blob) => deleteBlob(runtime, blob), AT_ONCE);
  return more ? { state: { ...state, after: nextAfter(items.at(-1)) } } : {};
}

/**
 * Brings back the deleted blobs that the table names. With `all`, it also brings back those whose names do not say
 * which item to ask, which the erasure that is applied again then sorts out.
 */
export async function undeleteBlobs(runtime: Runtime, { all }: { all: boolean }): Promise<void> {
  const { blobs, store } = runtime;
  if (!blobs.listDeleted) return;
  await undeleteReplyBlobs(runtime);
  const needsOld = all && !(await store.get(oldBlobsKey));
  let after: string | undefined;
  do {
    const { names, last } = await blobs.listDeleted('', after);
    const keyed = names.filter((name) => parseRecordBlob(name)?.key);
    const named = await whereNamed(runtime, await recordBlobsIn(runtime, keyed, Infinity), true);
    const others = names.filter((name) =>
      isRecordBlob(name) ? all && !parseRecordBlob(name)?.key : needsOld && isOldBlob(name),
    );
    await pMap([...named, ...others], (name) => blobs.undelete?.(name), AT_ONCE);
    after = nextAfter(last);
  } while (after !== undefined);
}

/** 0.1.0 named the blob of a record after its content, and kept it when the record changed. */
function isOldBlob(blob: string | undefined): blob is string {
  return (
    blob !== undefined &&
    /\/[0-9a-f]{32}$/.test(blob) &&
    !isRecordBlob(blob) &&
    !OTHER_BLOBS.some((prefix) => blob.startsWith(prefix))
  );
}

export type OldBlobsState =
  | { readonly task: 'look' | 'remove'; readonly after?: string }
  | { readonly task: 'move'; readonly after?: ItemKey };

/**
 * Nothing says whose data such a blob holds, so the first erasure gives each record that uses one a blob of its own, and
 * then removes them all.
 */
export async function removeOldBlobs(
  { deployment: { runtime } }: Pass,
  state: OldBlobsState | undefined,
): Promise<EraserStep<OldBlobsState>> {
  if (!state) return (await runtime.store.get(oldBlobsKey)) ? {} : { state: { task: 'look' } };
  if (state.task === 'move') {
    const { items, more } = await runtime.store.scan(state.after);
    await pMap(items, (item) => moveBlob(runtime, item), { concurrency: 4 });
    const { pk = '', sk = '' } = items.at(-1) ?? {};
    return { state: more ? { task: 'move', after: { pk, sk } } : { task: 'remove' } };
  }
  const { items, more } = await runtime.blobs.list('', state.after);
  const old = items.filter(isOldBlob);
  if (old.length > 0 && state.task === 'look') {
    // Just after the upgrade, a function of 0.1.0 may still be writing such a blob.
    const { settledAt = 0 } = (await readValue<Indexing>(runtime, indexingKey)) ?? {};
    return { state: { task: 'move' }, waitSeconds: Math.max(settledAt - runtime.clock.now(), 0) / 1000 };
  }
  await pMap(old, (blob) => runtime.blobs.delete(blob), AT_ONCE);
  if (more) return { state: { task: state.task, after: nextAfter(items.at(-1)) } };
  await write(runtime, [await putRecord(runtime, oldBlobsKey, {})]);
  return {};
}

async function moveBlob(runtime: Runtime, item: Item): Promise<void> {
  if (!isOldBlob(item.blob)) return;
  const blob = await putRecordBlob(runtime, item, await runtime.blobs.get(item.blob));
  const removals = item.expires === undefined ? [] : [removalOf(item, blob, item.expires * 1000)];
  const put = { ...item, blob, wakeups: encodeWakeups(removals) };
  // After a conflict the record has been written anew, and so has a blob of its own.
  if (!(await tryWrite(runtime, [{ put, expect: item.revision }]))) await deleteBlob(runtime, blob);
}
