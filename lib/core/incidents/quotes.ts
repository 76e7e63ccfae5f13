// A handler can read one person's data and quote it in the error for another's message. Nothing links that incident to
// the person, so an erasure searches the text of every incident for the values that it is about to remove.

import pMap from 'p-map';
import { CALLS_AT_ONCE } from '../delivery/reconciling/catch-up.ts';
import { type Correction, type IncidentRecord, incidentIndex } from '../delivery/stored.ts';
import type { EraserStep, Erasure, Finding } from '../erasure/eraser.ts';
import { replaceRecord } from '../erasure/replace.ts';
import { isFirstVisit } from '../erasure/visited.ts';
import { distinct } from '../ports/distinct.ts';
import type { ItemKey } from '../ports/ports.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { CONFLICT, retryOnConflict } from '../store/conflicts.ts';
import { partitions, sortable } from '../store/keys.ts';
import { itemsIn, lookupAfter } from '../store/ranges.ts';
import { recordOf } from '../store/records.ts';
import { entryOfIncident, INCIDENTS_PER_STEP, type IncidentsPosition, readIncidents } from './erase.ts';
import { textsIn, withoutTexts } from './quoted-text.ts';

type Replace = (text: string) => string;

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
    withoutQuotes(record, (text) => withoutTexts(text, texts)),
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
    if (!incident) return [];
    // The incident of the subject's own message loses its whole error with that message's log.
    const entry = await entryOfIncident(runtime, incident.record);
    if (entry && erasure.concerns(entry)) return [];
    // What the failed message has itself, such as the same town, is the other person's.
    const caller = entry?.caller && !erasure.eraseCaller(entry.caller) ? entry.caller : undefined;
    const own = distinct(textsIn([entry?.data, caller]));
    const replace: Replace = (text) => withoutTexts(text, texts, own);
    const erased = withoutQuotes(incident.record, replace);
    if (!erased) return [];
    if (!erasure.dryRun) {
      // The incident comes last, because only its text leads here again after a crash.
      const isStored =
        (await eraseReasons(runtime, erased, replace)) &&
        (await replaceRecord(runtime, incident.item, erased));
      if (!isStored) return CONFLICT;
    }
    return isFirstVisit(erasure, `quotes ${erased.id}`) ? [{ place: 'quotes', where: erased.id }] : [];
  });
}

/** A correction has a copy of the reason for which its incident was resolved. Returns false after a lost race. */
async function eraseReasons(
  runtime: Runtime,
  { lane, position }: IncidentRecord,
  replace: Replace,
): Promise<boolean> {
  const range = { from: sortable(position), to: sortable(position + 1) };
  for await (const item of itemsIn(runtime, partitions.corrections(lane.subscriber, lane), range)) {
    const { value } = await recordOf<Correction>(runtime, item);
    const reason = value.reason && replace(value.reason);
    if (reason !== value.reason && !(await replaceRecord(runtime, item, { ...value, reason }))) return false;
  }
  return true;
}

/** Undefined if the incident quotes nothing. */
function withoutQuotes(record: IncidentRecord, replace: Replace): IncidentRecord | undefined {
  const { error, resolution } = record;
  const before = [error.message, error.stack, resolution?.reason];
  const after = before.map((text) => text && replace(text));
  if (after.every((text, index) => text === before[index])) return undefined;
  const [message = '', stack, reason] = after;
  return {
    ...record,
    error: { ...error, message, stack },
    resolution: resolution && { ...resolution, reason },
  };
}
