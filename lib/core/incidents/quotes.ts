// A handler can read one person's data and quote it in the error for another's message. Nothing links that incident to
// the person, so an erasure searches the text of every incident for the values that it is about to remove.

import pMap from 'p-map';
import { CALLS_AT_ONCE } from '../delivery/reconciling/catch-up.ts';
import { type Correction, type IncidentRecord, incidentIndex } from '../delivery/stored.ts';
import type { EraserStep, Erasure, Finding } from '../erasure/eraser.ts';
import { replaceRecord } from '../erasure/replace.ts';
import { ERASED_TEXT } from '../erasure/rewrite.ts';
import { isFirstVisit } from '../erasure/visited.ts';
import type { ItemKey } from '../ports/ports.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { CONFLICT, retryOnConflict } from '../store/conflicts.ts';
import { partitions, sortable } from '../store/keys.ts';
import { itemsIn, lookupAfter } from '../store/ranges.ts';
import { recordOf } from '../store/records.ts';
import { entryOfIncident, INCIDENTS_PER_STEP, type IncidentsPosition, readIncidents } from './erase.ts';

export async function hasIncidents(runtime: Runtime): Promise<boolean> {
  for (const status of ['open', 'resolved'] as const)
    if ((await lookupAfter(runtime, incidentIndex(status), { limit: 1 })).items.length > 0) return true;
  return false;
}

/** Replaces the texts in one page of incidents. The rest of each error stays, because it is about somebody else. */
export async function eraseQuotes(
  runtime: Runtime,
  erasure: Erasure,
  texts: readonly string[],
  { status, after }: IncidentsPosition = { status: 'open' },
): Promise<EraserStep<IncidentsPosition>> {
  const page = await lookupAfter(runtime, incidentIndex(status), { after, limit: INCIDENTS_PER_STEP });
  const quoting = (await readIncidents(runtime, page.items)).filter(({ record }) =>
    withoutQuotes(record, texts),
  );
  const found = (
    await pMap(quoting, ({ item }) => eraseIn(runtime, erasure, item, texts), { concurrency: CALLS_AT_ONCE })
  ).flat();
  if (page.more) return { found, state: { status, after: page.items.at(-1)?.sort ?? after } };
  return { found, state: status === 'open' ? { status: 'resolved' } : undefined };
}

/** A later round no longer knows the texts, so a lost race is tried again at once. */
function eraseIn(
  runtime: Runtime,
  erasure: Erasure,
  key: ItemKey,
  texts: readonly string[],
): Promise<Finding[]> {
  return retryOnConflict(async () => {
    const [incident] = await readIncidents(runtime, [key]);
    const erased = incident && withoutQuotes(incident.record, texts);
    if (!erased) return [];
    // The incident of the subject's own message loses its whole error with that message's log.
    const entry = await entryOfIncident(runtime, erased);
    if (entry && erasure.concerns(entry)) return [];
    if (!erasure.dryRun) {
      // The incident comes last, because only its text leads here again after a crash.
      const isStored =
        (await eraseReasons(runtime, erased, texts)) && (await replaceRecord(runtime, incident.item, erased));
      if (!isStored) return CONFLICT;
    }
    return isFirstVisit(erasure, `quotes ${erased.id}`) ? [{ place: 'quotes', where: erased.id }] : [];
  });
}

/** A correction has a copy of the reason for which its incident was resolved. Returns false after a lost race. */
async function eraseReasons(
  runtime: Runtime,
  { lane, position }: IncidentRecord,
  texts: readonly string[],
): Promise<boolean> {
  const range = { from: sortable(position), to: sortable(position + 1) };
  for await (const item of itemsIn(runtime, partitions.corrections(lane.subscriber, lane), range)) {
    const { value } = await recordOf<Correction>(runtime, item);
    const reason = value.reason && texts.reduce(withoutWord, value.reason);
    if (reason !== value.reason && !(await replaceRecord(runtime, item, { ...value, reason }))) return false;
  }
  return true;
}

/** Undefined if the incident quotes none of the texts. */
function withoutQuotes(record: IncidentRecord, texts: readonly string[]): IncidentRecord | undefined {
  const { error, resolution } = record;
  const before = [error.message, error.stack, resolution?.reason];
  const after = before.map((text) => text && texts.reduce(withoutWord, text));
  if (after.every((text, index) => text === before[index])) return undefined;
  const [message = '', stack, reason] = after;
  return {
    ...record,
    error: { ...error, message, stack },
    resolution: resolution && { ...resolution, reason },
  };
}

/** The name Ann is not replaced within "Announce". */
function withoutWord(text: string, word: string): string {
  if (!text.includes(word) || ERASED_TEXT.includes(word)) return text;
  const joins = (pair: string): boolean => /^[A-Za-z]{2}$|^\d{2}$/.test(pair);
  return text.replaceAll(word, (_, at: number) => {
    const end = at + word.length;
    const isPart = joins(text.slice(Math.max(at - 1, 0), at + 1)) || joins(text.slice(end - 1, end + 1));
    return isPart ? word : ERASED_TEXT;
  });
}
