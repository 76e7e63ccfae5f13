// What the erasure of both kinds of row shares: reading a log again as one view heard it.

import { type Correction, type Delivery, listensTo, readCorrections } from '../../../core/delivery/index.ts';
import { type Erasure, rewriteRecord } from '../../../core/erasure/index.ts';
import { eventsAfter, type OwnersPlace } from '../../../core/log/index.ts';
import { failureOf, type Item } from '../../../core/ports/index.ts';
import type { Runtime, SubscriberPlan } from '../../../core/runtime/index.ts';
import type { LogId } from '../../../core/store/index.ts';
import { PermanentError } from '../../../model/errors.ts';
import type { Projection } from '../../../model/views/index.ts';
import type { Generation, Table } from '../stored.ts';
import { type Announce, announcer } from '../writing/changes.ts';
import { type Heard, heardOf } from '../writing/trace.ts';

/** One generation of a view, during one round of an erasure. */
export interface Refold {
  readonly runtime: Runtime;
  readonly erasure: Erasure;
  readonly projection: Projection;
  readonly plan: SubscriberPlan;
  readonly generation: Generation;
  readonly table: Table;
}

/** An event without the subject's data, even if its log has not been rewritten yet. */
export interface Reheard extends Heard {
  /** Its log still holds the subject's data. */
  readonly isEarly: boolean;
  /** Its place in the owner's log, if it is another app's event. */
  readonly place: OwnersPlace;
  /** It is about another person. */
  readonly isOfOthers: boolean;
}

export async function correctionsOn({ runtime, plan }: Refold, log: LogId): Promise<Map<number, Correction>> {
  const all = await readCorrections(runtime, { ...log, subscriber: plan.id }, 1);
  return new Map(all.map((correction) => [correction.position, correction]));
}

/** Undefined if the view does not get the event. */
export function reheard(
  { erasure, plan, projection }: Refold,
  { envelope: stored, entry }: Pick<Delivery, 'envelope' | 'entry'>,
  corrections: ReadonlyMap<number, Correction>,
): Reheard | undefined {
  const correction = corrections.get(stored.sequence);
  if (entry.to || !listensTo(plan, entry) || (correction && !correction.replacement)) return undefined;
  const { envelope, erasedFor } = heardOf({
    envelope: { ...stored, ...correction?.replacement },
    entry,
    correction,
  });
  const { version, data } = envelope;
  const message = { type: envelope.type, version, data, erasedFor, occurredAt: entry.occurredAt };
  const isPersonal = projection.on.some(({ type, personal }) => personal && type === envelope.type);
  const erased = isPersonal ? erasure.erase(message) : undefined;
  return {
    envelope: erased ? { ...envelope, version: erased.version, data: erased.data, erased: true } : envelope,
    erasedFor: erased?.erasedFor ?? erasedFor,
    place: entry,
    isEarly: erased !== undefined,
    isOfOthers: isPersonal && !erasure.concerns(message),
  };
}

/** The view's events of a log after the sequence `after`, up to `until`. */
export async function* rehear(
  refold: Refold,
  log: LogId,
  after: number,
  until: number,
): AsyncGenerator<Reheard> {
  if (after >= until) return;
  const corrections = await correctionsOn(refold, log);
  for await (const event of eventsAfter(refold.runtime, log, after, undefined, until)) {
    if (event.envelope.sequence > until) return;
    const heard = reheard(refold, event, corrections);
    if (heard) yield heard;
  }
}

/** Runs the view's own code. Its error may quote another person's data, so only the error's name is passed on. */
export function folding<T>({ projection }: Refold, { envelope }: Heard, fold: () => T): T {
  try {
    return fold();
  } catch (error) {
    const { name, code = name } = failureOf(error);
    const event = `${envelope.type} (${envelope.stream}/${envelope.key}, sequence ${envelope.sequence})`;
    const message = `The view ${projection.name} fails with ${code} on ${event} once the subject is erased. Change the view or \`personal.erase\`, and erase again.`;
    throw new PermanentError('invalid-erasure', message);
  }
}

export function announcerOf({ runtime, projection, generation }: Refold): Announce {
  if (!projection.live) return () => [];
  return announcer(runtime, projection, projection.key ? generation.id : undefined);
}

/**
 * A live row's item keeps the notice of its last change, which has a hash of each value before it. The erasure's own
 * notice goes in the next round.
 */
export async function dropNotice({ runtime, erasure }: Refold, row: Item): Promise<void> {
  if (!erasure.dryRun && row.wakeups?.includes('"row-changed"')) await rewriteRecord(runtime, row, {});
}

export function isSame(a: unknown, b: unknown): boolean {
  return JSON.stringify(a ?? null) === JSON.stringify(b ?? null);
}
