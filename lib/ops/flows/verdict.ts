import { readCorrections } from '../../core/delivery/corrections.ts';
import { homeOf, type Lane, loadLane } from '../../core/delivery/cursor.ts';
import { type IncidentRecord, incidentKey } from '../../core/delivery/incident.ts';
import { delayPlace, readDelayQueue } from '../../core/log/delay-queue.ts';
import type { Send } from '../../core/log/entries.ts';
import type { Standing } from '../../core/log/progress.ts';
import type { LaneId } from '../../core/log/wake.ts';
import type { Ports } from '../../core/ports/ports.ts';
import type { SubscriberPlan } from '../../core/runtime/plan.ts';
import { hadStarted, type Registration, readRegistration } from '../../core/runtime/registry.ts';
import type { LogId } from '../../core/store/keys.ts';
import { readRecord } from '../../core/store/records.ts';
import type { ViewRegistration } from '../../features/views/generations.ts';
import type { Located } from './locate.ts';
import type { Verdict } from './types.ts';

/** The lane whose work users see: of a view's generations, the one that is live. */
export function mainLane(
  { id }: SubscriberPlan,
  { generations }: ViewRegistration,
  { stream, key }: LogId,
): LaneId {
  const generation = generations?.find(({ status }) => status === 'live') ?? generations?.[0];
  return { subscriber: id, stream, key, branch: generation?.id };
}

/** How a subscriber stands with a message, and the lane that has it. */
export async function verdictOn(
  ports: Ports,
  subscriber: SubscriberPlan,
  message: Located,
): Promise<{ verdict: Verdict; lane: Lane }> {
  const { commit, entry, position } = message;
  const registration = await readRegistration(ports, subscriber);
  const lane = await laneWith(ports, subscriber, mainLane(subscriber, registration, commit.log), position);
  const startsLater = subscriber.input === 'events' && subscriber.start === 'deploy';
  const isOlder = entry.imported || !hadStarted(registration, entry.type, commit);
  if (startsLater && isOlder && !lane.id.branch) {
    return { verdict: { state: 'skipped' }, lane };
  }
  if (lane.progress.position < position) {
    const verdict = unfinished(lane, message, registration, ports.clock.now());
    if (verdict.state === 'pending' && (await isBehindEarlier(ports, subscriber, message)))
      return { verdict: { state: 'held' }, lane };
    if (verdict.state !== 'failed') return { verdict, lane };
    const incident = await readRecord<IncidentRecord>(ports, incidentKey(verdict.incident ?? ''));
    return { verdict: { ...verdict, error: incident?.value.error.message }, lane };
  }
  const correction = (await readCorrections(ports, lane.id, position, position)).at(-1);
  const verdict: Verdict = {
    state: correction && !correction.replacement ? 'discarded' : 'done',
    corrected: correction?.replacement && true,
    reply: entry.awaited ? (lane.value as Verdict['reply']) : undefined,
  };
  return { verdict, lane };
}

/** Whether an earlier message of its delay queue has failed, and so holds it. */
async function isBehindEarlier(
  ports: Ports,
  subscriber: SubscriberPlan,
  { entry, commit }: Located,
): Promise<boolean> {
  if (entry.rank === undefined) return false;
  const [earliest] = await readDelayQueue(ports, delayPlace(commit.log.key, entry as Send).pk, 1);
  if (!earliest || earliest.letter === commit.log.key) return false;
  const { progress } = await loadLane(ports, subscriber, {
    subscriber: subscriber.id,
    ...commit.log,
    key: earliest.letter,
  });
  return Boolean(progress.standing.attempts);
}

/** An unordered subscriber passes a failed message, and goes on with it in a side lane. */
async function laneWith(
  ports: Ports,
  subscriber: SubscriberPlan,
  id: LaneId,
  position: number,
): Promise<Lane> {
  const main = await loadLane(ports, subscriber, id);
  if (main.progress.position < position || homeOf(subscriber, id) === 'view') return main;
  const side = await loadLane(ports, subscriber, { ...id, branch: `only-${position}` });
  return side.progress.revision > 0 ? side : main;
}

function unfinished({ progress }: Lane, message: Located, { paused }: Registration, now: number): Verdict {
  const { state, incident, attempts, error, due }: Standing = progress.standing;
  const isNext = progress.position + 1 === message.position;
  const failure = isNext ? { attempts, error: error?.message } : {};
  if (state === 'parked') return { state: isNext ? 'failed' : 'held', incident, ...failure };
  if (paused) return { state: 'paused' };
  if (state === 'repairing') return { state: isNext ? 'repairing' : 'held', ...failure };
  if (state === 'waiting' && attempts) {
    return { state: isNext ? 'retrying' : 'held', due: new Date(due ?? now).toISOString(), ...failure };
  }
  const { notBefore = 0 } = message.entry;
  return notBefore > now ? { state: 'scheduled', due: message.envelope.time } : { state: 'pending' };
}
