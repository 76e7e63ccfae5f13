// A correction can make a message about somebody whom the message itself does not name. The index lists it for that
// person, and their erasure then erases it together with what its subscriber has made from it.

import pMap from 'p-map';
import {
  CALLS_AT_ONCE,
  type Correction,
  cursorOfPartition,
  type IncidentRecord,
  incidentIndex,
  readCorrections,
} from '../../core/delivery/index.ts';
import {
  type Eraser,
  type EraserList,
  type EraserStep,
  REPLACEMENTS,
  type SubjectMessage,
} from '../../core/erasure/index.ts';
import { eraseIncidentsIn } from '../../core/incidents/index.ts';
import { type CursorId, commitOf, contentOf, slotOf } from '../../core/log/index.ts';
import { distinct } from '../../core/ports/index.ts';
import { type Deployment, type Runtime, subscriberOf } from '../../core/runtime/index.ts';
import {
  type IndexPartition,
  itemsIn,
  lookupAfter,
  partitions,
  putRecord,
  readRecords,
  recordOf,
  type Stored,
  write,
} from '../../core/store/index.ts';
import { viewEraser } from '../../features/views/index.ts';
import { listenerOf, workflowEraser } from '../../features/workflows/index.ts';
import { declaredOfKind } from '../../model/app.ts';
import { messagesIn } from './logs.ts';
import { peopleIn, personalTypes } from './messages.ts';
import type { Pass } from './pass.ts';
import { type Corrected, correctedKey, correctedPartition } from './stored.ts';

const PAGE = 100;

export const correctionLists: Eraser = {
  lists: (deployment) => ({
    corrections: listOf<Correction>(deployment, REPLACEMENTS, ({ key, value }) =>
      indexCorrections(deployment, cursorOfPartition(key.pk), value.position),
    ),
    // A correction of 0.1.0 is in no list, but the incident that it resolved is.
    edits: listOf<IncidentRecord>(deployment, incidentIndex('resolved'), async ({ value }) => {
      if (value.resolution?.action === 'edit') await indexCorrections(deployment, value.lane, value.position);
    }),
  }),
};

function listOf<T>(
  { runtime }: Deployment,
  index: IndexPartition,
  visit: (record: Stored<T>) => Promise<void>,
): EraserList {
  return async (after) => {
    const { items, more } = await lookupAfter(runtime, index, { after, limit: PAGE });
    await pMap(await readRecords<T>(runtime, items), visit, { concurrency: CALLS_AT_ONCE });
    return { last: items.at(-1)?.sort, more };
  };
}

async function indexCorrections(
  { runtime, app }: Deployment,
  { subscriber, stream, key }: CursorId,
  position: number,
): Promise<void> {
  const corrected: Corrected = { subscriber, stream, key, position };
  const { entry } = (await messageAt(runtime, corrected)) ?? {};
  if (!entry) return;
  const types = personalTypes(app);
  const named = (await readCorrections(runtime, corrected, position, position)).flatMap(
    ({ replacement, erasedFor }) =>
      replacement ? peopleIn(types, { ...replacement, type: entry.type, erasedFor }) : [],
  );
  const known = peopleIn(types, { ...entry, caller: undefined });
  for (const person of distinct(named).filter((one) => !known.includes(one)))
    await write(runtime, [await putRecord(runtime, correctedKey(person, corrected), corrected)]);
}

export async function eraseCorrections(pass: Pass, from: string | undefined): Promise<EraserStep<string>> {
  const { deployment, erasure } = pass;
  const { runtime } = deployment;
  const [item] = (await runtime.store.query(correctedPartition(erasure.digest), { from, limit: 1 })).items;
  if (!item) return {};
  const state = `${item.sk} `;
  const corrected = (await recordOf<Corrected>(runtime, item)).value;
  const { subscriber, position, ...log } = corrected;
  const original = await messageAt(runtime, corrected);
  if (!original) return { state };
  const found = await eraseIncidentsIn(deployment, erasure, { log, messages: [original] });
  const latest = (await readCorrections(runtime, corrected, position, position)).at(-1);
  const messages = [{ ...original, envelope: { ...original.envelope, ...latest?.replacement } }];
  const changed = found.length > 0 || pass.isRepeat === true;
  const made = await eraserOf(deployment, subscriber)?.inLog?.(deployment, erasure, {
    log,
    messages,
    sent: [],
    changed,
  });
  // A handler that was given the corrected command may have quoted it.
  if (original.entry.awaited) await erasure.notes.addReply(log);
  return { state, found: [...found, ...(made ?? [])] };
}

/** Only views and workflows keep what they were given. */
function eraserOf({ runtime, app }: Deployment, subscriber: string): Pick<Eraser, 'inLog'> | undefined {
  if (subscriberOf(runtime.wiring, subscriber)?.view) return viewEraser;
  const isWorkflow = declaredOfKind(app, 'workflow').some(({ id }) =>
    [id, listenerOf(id)].includes(subscriber),
  );
  return isWorkflow ? workflowEraser : undefined;
}

/** Undefined if the message has expired. */
async function messageAt(runtime: Runtime, corrected: Corrected): Promise<SubjectMessage | undefined> {
  const { subscriber, position, ...log } = corrected;
  const isSent = subscriberOf(runtime.wiring, subscriber)?.input === 'sends' || /^(to|out):/.test(log.stream);
  // No key leads to the commit of a sent message, so those are read from the log's start.
  const range = isSent ? {} : { to: slotOf(position + 1), reverse: true, limit: 1 };
  for await (const item of itemsIn(runtime, partitions.log(log), range)) {
    const commit = commitOf(log, item);
    if (isSent && commit.sent < position) continue;
    return messagesIn(commit, await contentOf(runtime, commit)).find(
      (message) => message.position === position && (message.entry.to !== undefined) === isSent,
    );
  }
  return undefined;
}
