import type { ItemKey } from '../ports/ports.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { write } from '../store/items.ts';
import { partitions } from '../store/keys.ts';
import { deleteBlob, recordBlobOf, removalOf, type UnusedBlob, withoutKey } from '../store/record-blobs.ts';

const DAY_MS = 86_400_000;

/** A store can take days to delete an item that has expired. */
const MAX_WAITS = 30;

export async function removeUnusedBlob(runtime: Runtime, message: UnusedBlob): Promise<void> {
  const { waits = 0 } = message;
  const { keepUnusedBlobsMs = 0 } = runtime.settings;
  const found = await blobOf(runtime, message);
  if (!found) return;
  const { key, blob } = found;
  // The key of a row may be personal data, so it stays neither in a timer nor in the expired item that carried this message.
  const isPersonal = runtime.wiring.personal && key.pk.startsWith('view#');
  if (isPersonal && waits === 0)
    await write(runtime, [{ delete: { pk: partitions.unusedBlob(blob), sk: '-' } }]);
  function putOff(ms: number): Promise<void> {
    const which = isPersonal ? { blob: withoutKey(blob) } : { key, blob };
    const later: UnusedBlob = { kind: 'unused-blob', ...which, waits: waits + 1 };
    return runtime.queues.send([{ ...removalOf(key, blob, runtime.clock.now() + ms), message: later }]);
  }

  if (waits === 0 && keepUnusedBlobsMs > 0) return putOff(keepUnusedBlobsMs);
  // The item still names the blob if it has yet to expire, or if the table has been restored from a backup.
  const item = await runtime.store.get(key);
  if (item?.blob !== blob) return deleteBlob(runtime, blob);
  if (item.expires !== undefined && waits < MAX_WAITS) await putOff(DAY_MS);
}

/** The blob's whole name and its item's key. Undefined if only the blob had that key, and an erasure has deleted it. */
async function blobOf(
  runtime: Runtime,
  { key, blob }: UnusedBlob,
): Promise<{ key: ItemKey; blob: string } | undefined> {
  if (key) return { key, blob };
  // A key that is too long for the name is in a second blob, which is listed last.
  const name = (await runtime.blobs.list(blob)).items.at(-1);
  return name === undefined ? undefined : recordBlobOf(runtime, name);
}
