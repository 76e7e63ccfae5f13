import { byType, declaredData, declaredFields, opened, upcastToStore } from '../../core/contracts/index.ts';
import { type Delivery, progressItemKey, worker } from '../../core/delivery/index.ts';
import { type CursorId, type Entry, progressInItem } from '../../core/log/index.ts';
import { required } from '../../core/ports/index.ts';
import { publish, withoutRaceLimit } from '../../core/publish/index.ts';
import {
  eachRecord,
  type HandlerFactory,
  reportInterruption,
  splitByKind,
} from '../../core/runtime/index.ts';
import { putRecord, readValue, write } from '../../core/store/index.ts';
import type { AnyEvent, Envelope } from '../../model/messages.ts';
import type { Share } from '../../model/share.ts';
import type { CopierConfig } from './plan.ts';
import {
  branchFor,
  type FeedRecord,
  feedKey,
  feedLogFor,
  type ProbeMessage,
  type WakeProbe,
  wakeProbeKey,
} from './stored.ts';

/**
 * Copies shared events to one reader's feed. After a crash an event may be copied again, which the reader notices. That
 * is cheaper than a claim for each copy, and the reader must expect repeats anyway, in case the owner is restored.
 */
export const create: HandlerFactory = (context) => {
  const { runtime, self, modules } = context;
  const { reader, types } = self.config as CopierConfig;
  const shared = byType(
    self.files.flatMap((file) => (modules[file]?.default as Share | undefined)?.events ?? []),
  );
  const patient = withoutRaceLimit(runtime);
  let feed: Partial<FeedRecord> = {};
  let hasGrown = false;

  /** The record is read until a deploy has named this code's types in it, or a wake-up is for other side cursors. */
  async function cursorsOf(cursor: CursorId): Promise<CursorId[]> {
    const known = branchFor(types, feed);
    if (!feed.sets?.[known] || (cursor.branch ?? known) !== known)
      feed = (await readValue<FeedRecord>(runtime, feedKey(reader))) ?? {};
    return [{ ...cursor, branch: branchFor(types, feed) }];
  }

  /** Leaves out what was copied while another set of types was shared. */
  async function uncopied(deliveries: readonly Delivery[], cursor: CursorId): Promise<readonly Delivery[]> {
    const others = Object.entries(feed.sets ?? {}).filter(([name]) => name !== cursor.branch);
    if (others.length === 0) return deliveries;
    const items = await runtime.store.getMany(
      others.map(([name]) => progressItemKey({ ...cursor, branch: name })),
    );
    const passed = items.map((item) => progressInItem(item).position);
    return deliveries.filter(
      ({ position, entry }) =>
        !others.some(([, set], index) => set.includes(entry.type) && position <= (passed[index] ?? 0)),
    );
  }

  const declaredOf = ({ type }: Envelope): AnyEvent => required(shared.get(type), `the shared event ${type}`);

  /** Only the current schema says which fields may cross, so an event that cannot be made to fit it holds its key here. */
  function handle({ envelope }: Delivery): object {
    opened(declaredOf(envelope), envelope);
    return {};
  }

  function copyOf({ envelope, entry }: Delivery): Entry {
    const declared = declaredOf(envelope);
    const { id, type, version, data, source, correlationId, stream, key, time, sequence } = upcastToStore(
      declared,
      envelope,
    );
    return {
      id,
      type,
      version,
      // A publisher or an older version may have stored more than the contract has.
      data:
        envelope.version === version
          ? declaredFields(declared.schema, data)
          : declaredData(declared.schema, data, 'data'),
      source,
      hops: entry.hops,
      correlationId: correlationId === id ? undefined : correlationId,
      origin: { stream, key },
      occurredAt: Date.parse(time),
      ownerSequence: sequence,
      // An event that is older than its type's `personal` has no `about`. Any value gets its copy indexed.
      about: entry.about ?? (declared.personal ? 'older' : undefined),
      erasedFor: entry.erasedFor,
    };
  }

  const copy = worker(context, {
    kind: 'per-key',
    cursorsOf,
    handle,
    async flush(deliveries, _, cursor) {
      const log = feedLogFor(reader, cursor);
      const wanted = await uncopied(deliveries, cursor);
      if (wanted.length === 0) return;
      await publish(
        patient,
        wanted.map((delivery) => ({ copies: [{ log, entry: copyOf(delivery) }] })),
      );
      hasGrown = true;
    },
  });

  const probe = eachRecord<ProbeMessage>(context, async ({ message: { nonce } }) => {
    const outcome: WakeProbe = { nonce, ...(await runtime.remotes?.wake(reader)) };
    await write(runtime, [await putRecord(runtime, wakeProbeKey(reader), outcome)]);
  });

  return splitByKind('probe', probe, async (records, deadline) => {
    const failed = await copy(records, deadline);
    if (!hasGrown) return failed;
    hasGrown = false;
    await runtime.remotes?.wake(reader).catch((error) => reportInterruption(context, error));
    return failed;
  });
};
