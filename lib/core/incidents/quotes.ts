// A handler can read one person's data and quote it in the error for another's message. Nothing links that incident to
// the person, so an erasure searches the text of every incident for the values that it removes.

import pMap from 'p-map';
import { CALLS_AT_ONCE } from '../delivery/reconciling/catch-up.ts';
import { type Correction, type IncidentRecord, incidentIndex } from '../delivery/stored.ts';
import type { EraserStep, Erasure, Finding } from '../erasure/eraser.ts';
import { valuesOf } from '../erasure/quoted-text.ts';
import type { Quotes } from '../erasure/quotes.ts';
import { replaceRecord } from '../erasure/replace.ts';
import { isFirstVisit } from '../erasure/visited.ts';
import type { ItemKey } from '../ports/ports.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { CONFLICT, retryOnConflict } from '../store/conflicts.ts';
import { partitions, sortable } from '../store/keys.ts';
import { itemsIn, lookupAfter } from '../store/ranges.ts';
import { recordOf } from '../store/records.ts';
import { entryOfIncident, INCIDENTS_PER_STEP, type IncidentsPosition, readIncidents } from './erase.ts';

type Replace = (text: string) => string;

/** Replaces the noted values in one page of incidents. The rest of each error stays, because it is about somebody else. */
export async function eraseQuotes(
  runtime: Runtime,
  erasure: Erasure,
  { status, after }: IncidentsPosition = { status: 'open' },
): Promise<EraserStep<IncidentsPosition>> {
  const quotes = await erasure.notes.quotes();
  if (!quotes) return {};
  const page = await lookupAfter(runtime, incidentIndex(status), { after, limit: INCIDENTS_PER_STEP });
  const quoting = (await readIncidents(runtime, page.items)).filter(({ record }) =>
    withoutQuotes(record, quotes.fromText),
  );
  const found = (
    await pMap(quoting, ({ item }) => eraseIn(runtime, erasure, item, quotes), { concurrency: CALLS_AT_ONCE })
  ).flat();
  if (page.more) return { found, state: { status, after: page.items.at(-1)?.sort ?? after } };
  return { found, state: status === 'open' ? { status: 'resolved' } : undefined };
}

function eraseIn(runtime: Runtime, erasure: Erasure, key: ItemKey, quotes: Quotes): Promise<Finding[]> {
  return retryOnConflict(async () => {
    const [incident] = await readIncidents(runtime, [key]);
    if (!incident) return [];
    // The incident of the subject's own message loses its whole error with that message's log.
    const entry = await entryOfIncident(runtime, incident.record);
    if (entry && erasure.concerns(entry)) return [];
    // What the failed message has itself, such as the same town, is the other person's.
    const caller = entry?.caller && !erasure.eraseCaller(entry.caller) ? entry.caller : undefined;
    const own = valuesOf([entry?.data, caller]);
    const replace: Replace = (text) => quotes.fromText(text, own);
    const erased = withoutQuotes(incident.record, replace);
    if (!erased) return [];
    // The reason for discarding a command is also its reply.
    const { stream, key: logKey } = erased.lane;
    if (entry && 'awaited' in entry && erased.resolution?.action === 'discard')
      await erasure.notes.addReply({ stream, key: logKey });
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
