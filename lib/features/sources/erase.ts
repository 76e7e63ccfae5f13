// An outside event has no `personal`, so it counts as the subject's if its handler returned a message about them. It has
// then been handled, and only its id is still needed.

import { isDeepStrictEqual } from 'node:util';
import type { Versioned } from '../../core/contracts/index.ts';
import {
  type Eraser,
  type Erasure,
  type Finding,
  isFirstVisit,
  rewriteCommit,
} from '../../core/erasure/index.ts';
import { eraseIncidentsIn } from '../../core/incidents/index.ts';
import { commitOf, contentOf, inboxLog, sendEnvelope, slotOf } from '../../core/log/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { type LogId, partitions } from '../../core/store/index.ts';
import type { OutsideEvent } from '../../model/source.ts';
import { ID_PREFIX } from './outside.ts';

export const sourceEraser: Eraser = {
  async inLog(deployment, erasure, { messages }) {
    const found: Finding[] = [];
    for (const { entry } of messages) {
      const { source, causationId: id } = entry;
      if (id?.startsWith(ID_PREFIX) && isFirstVisit(erasure, `outside ${source} ${id}`))
        found.push(...(await eraseOutsideEvent(deployment, erasure, inboxLog(source, id))));
    }
    return found;
  },
};

async function eraseOutsideEvent(deployment: Deployment, erasure: Erasure, log: LogId): Promise<Finding[]> {
  const { runtime } = deployment;
  const item = await runtime.store.get({ pk: partitions.log(log), sk: slotOf(1, 1) });
  const commit = item && commitOf(log, item);
  const [entry] = commit ? (await contentOf(runtime, commit)).sends : [];
  if (!item || !commit || !entry) return [];
  const erased = withoutDetail(entry);
  if (erased && !erasure.dryRun) await rewriteCommit(runtime, item, { events: [], sends: [erased] });
  const messages = [{ position: 1, entry, envelope: sendEnvelope(commit, entry, 0) }];
  const repairs = await eraseIncidentsIn(deployment, { ...erasure, erase: withoutDetail }, { log, messages });
  // It can be about other people too, so an export of the subject's data has only the messages that it led to.
  return [
    ...(erased ? [{ place: 'outside events', where: `${log.key} of ${entry.to}` }] : []),
    ...repairs.map(({ place, where }) => ({ place, where })),
  ];
}

/** Undefined if it has nothing left to erase. */
function withoutDetail<M extends Versioned>(message: M): M | undefined {
  const { id = '', source = '', 'detail-type': type = '' }: Partial<OutsideEvent> = Object(message.data);
  const data: OutsideEvent = { id, source, 'detail-type': type, detail: null };
  return isDeepStrictEqual(data, message.data) ? undefined : { ...message, data };
}
