// An outside event has no `personal`, so it counts as the subject's if its handler returned a message about them. It has
// then been handled, and only its id is still needed. A handler that failed has returned nothing, so an event with an
// incident counts as the subject's if it names them.

import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import type { Versioned } from '../../core/contracts/index.ts';
import { incidentIndex } from '../../core/delivery/index.ts';
import { readDeployed } from '../../core/deploy/index.ts';
import {
  type Eraser,
  type EraserStep,
  type Erasure,
  type Finding,
  isFirstVisit,
  rewriteCommit,
} from '../../core/erasure/index.ts';
import { eraseIncidentsIn, type IncidentsPosition, readIncidents } from '../../core/incidents/index.ts';
import { commitOf, contentOf, type Entry, inboxLog, sendEnvelope, slotOf } from '../../core/log/index.ts';
import { distinct } from '../../core/ports/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import { type LogId, lookupAfter, partitions } from '../../core/store/index.ts';
import type { OutsideEvent } from '../../model/source.ts';
import { ID_PREFIX, TYPE } from './outside.ts';

const INCIDENTS_PER_STEP = 100;

interface FailedState extends IncidentsPosition {
  readonly source: string;
}

export const sourceEraser: Eraser<FailedState> = {
  async inLog(deployment, erasure, { messages }) {
    const found: Finding[] = [];
    for (const { entry } of messages) {
      const { source, causationId: id } = entry;
      if (id?.startsWith(ID_PREFIX) && isFirstVisit(erasure, `outside ${source} ${id}`))
        found.push(...(await eraseOutsideEvent(deployment, erasure, inboxLog(source, id), withoutDetail)));
    }
    return found;
  },
  step: eraseFailed,
};

/** Goes through one page of the incidents of one source. */
async function eraseFailed(
  deployment: Deployment,
  erasure: Erasure,
  state: FailedState | undefined,
): Promise<EraserStep<FailedState>> {
  const { runtime } = deployment;
  const [source, following] = (await sourcesOf(runtime)).filter((id) => id >= (state?.source ?? ''));
  if (source === undefined) return {};
  const { status, after }: IncidentsPosition = state?.source === source ? state : { status: 'open' };
  const index = incidentIndex(status, { subscriber: source });
  const { items, more } = await lookupAfter(runtime, index, { after, limit: INCIDENTS_PER_STEP });
  const ids = distinct((await readIncidents(runtime, items)).map(({ record }) => record.lane.key));

  // The digest stays on the event, so that the next round finds the error of a retry that was under way.
  const isTheirs = ({ data, erasedFor }: Entry): boolean =>
    erasedFor?.includes(erasure.digest) || namesSubject(erasure, data);
  function erase<M extends Versioned>(message: M): M | undefined {
    const erased = withoutDetail(message);
    return erased && { ...erased, erasedFor: [erasure.digest] };
  }
  const visit = (id: string): Promise<Finding[]> =>
    eraseOutsideEvent(deployment, erasure, inboxLog(source, id), erase, isTheirs);
  const found = (await pMap(ids, visit, { concurrency: 10 })).flat();
  if (more) return { found, state: { source, status, after: items.at(-1)?.sort ?? after } };
  if (status === 'open') return { found, state: { source, status: 'resolved' } };
  return { found, state: following === undefined ? undefined : { source: following, status: 'open' } };
}

/** The ids of the sources, with those that have left the app. */
async function sourcesOf(runtime: Runtime): Promise<string[]> {
  const plans = Object.values({ ...(await readDeployed(runtime))?.removed, ...runtime.wiring.subscribers });
  return plans.flatMap(({ id, on }) => (on.includes(TYPE) ? [id] : [])).sort();
}

/** Digits alone may be an amount or another thing's number, and a wrong guess would destroy another person's event. */
function namesSubject(erasure: Erasure, value: unknown): boolean {
  if (typeof value === 'object' && value !== null)
    return Object.values(value).some((one) => namesSubject(erasure, one));
  // Like a caller's id, the text is one of this app's own ids, which another app's erasure may not reach.
  return typeof value === 'string' && /\D/.test(value) && erasure.eraseCaller({ id: value }) !== undefined;
}

async function eraseOutsideEvent(
  deployment: Deployment,
  erasure: Erasure,
  log: LogId,
  erase: Erasure['erase'],
  isTheirs?: (entry: Entry) => boolean,
): Promise<Finding[]> {
  const { runtime } = deployment;
  const item = await runtime.store.get({ pk: partitions.log(log), sk: slotOf(1, 1) });
  const commit = item && commitOf(log, item);
  const [entry] = commit ? (await contentOf(runtime, commit)).sends : [];
  if (!item || !commit || !entry || isTheirs?.(entry) === false) return [];
  if (!isFirstVisit(erasure, `outside ${log.stream} ${log.key}`)) return [];
  const erased = erase(entry);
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
