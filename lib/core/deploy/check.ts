import { isDeepStrictEqual } from 'node:util';
import { BatonError } from '../../model/errors.ts';
import { startJob } from '../jobs/job.ts';
import { hasLogs } from '../log/catalogue.ts';
import type { ItemKey, Ports } from '../ports/ports.ts';
import type { SubscriberPlan, Wiring } from '../runtime/plan.ts';
import {
  isRebuildable,
  type Registration,
  readRegistration,
  registrationKey,
  subscriberOf,
  withRecordedHomes,
} from '../runtime/registry.ts';
import type { Deployment } from '../runtime/runtime.ts';
import { readRecord, updateRecord } from '../store/records.ts';
import { fileOf, lossProblems } from './losses.ts';
import { hasNoProgress, oldVersionRuns } from './unfinished.ts';

/** What the store remembers of the last deploy that finished. */
interface Deployed {
  readonly wiring: Wiring;
  /** Subscribers of earlier deploys. Their progress is still stored, so their ids keep their meaning. */
  readonly removed: Wiring['subscribers'];
  /** The streams of earlier deploys, whose events are still stored. */
  readonly streams?: readonly string[];
}

const deployedKey: ItemKey = { pk: 'registry#deploy', sk: '-' };

/** Throws, with every reason and its remedy, if the new app would lose or repeat something. It writes nothing. */
export async function checkDeploy(
  deployment: Deployment,
  otherProblems: readonly string[] = [],
): Promise<void> {
  const { runtime } = deployment;
  const deployed = (await readRecord<Deployed>(runtime, deployedKey))?.value;
  if (!deployed) return;
  const { wiring, removed } = deployed;
  const found = await Promise.all([
    otherProblems,
    ...Object.values({ ...removed, ...wiring.subscribers }).map((old) => progressProblems(deployment, old)),
    ...Object.values(wiring.subscribers).map((old) => lossProblems(deployment, wiring, old)),
    ...Object.entries(wiring.events).map(([type, { stream }]) => streamProblems(deployment, type, stream)),
  ]);
  const problems = found.flat().map((problem) => `\n  ${problem}`);
  if (problems.length === 0) return;
  const hint = oldVersionRuns(runtime)
    ? ''
    : '\nIf the stored events do not matter, start with an empty data folder.';
  throw new BatonError('unsafe-deploy', `This change would lose or repeat work:${problems.join('')}${hint}`);
}

export async function wasDeployed({ store }: Ports): Promise<boolean> {
  return (await store.get(deployedKey)) !== undefined;
}

export async function pastStreams(ports: Ports): Promise<readonly string[]> {
  return (await readRecord<Deployed>(ports, deployedKey))?.value.streams ?? [];
}

export async function recordDeploy({ runtime }: Deployment): Promise<void> {
  const { wiring } = runtime;
  const before = (await readRecord<Deployed>(runtime, deployedKey))?.value;
  const isGone = ({ id }: SubscriberPlan): boolean => !subscriberOf(wiring, id);
  for (const { id } of Object.values(before?.wiring.subscribers ?? {}).filter(isGone)) {
    // If it comes back it starts from then, like a new one, and does not work through all that it missed.
    await updateRecord<Registration>(
      runtime,
      registrationKey(id),
      (stored) => stored && { ...stored, since: {}, paused: undefined },
    );
  }
  if (before && isRewired(before.wiring, wiring)) await startJob(runtime, 'reconcile', {}, 'deploy');
  const gone = Object.values({ ...before?.removed, ...before?.wiring.subscribers }).filter(isGone);
  const removed = Object.fromEntries(gone.map((old) => [old.id, old]));
  const declared = [before?.wiring, wiring].flatMap((one) => Object.values(one?.events ?? {}));
  const streams = [...new Set([...(before?.streams ?? []), ...declared.map(({ stream }) => stream)])];
  const next: Deployed = JSON.parse(JSON.stringify({ wiring, removed, streams }));
  await updateRecord<Deployed>(runtime, deployedKey, (stored) =>
    isDeepStrictEqual(stored, next) ? undefined : next,
  );
}

/** Whether a wake-up may have gone to a rule or a queue that this deploy took down. */
function isRewired(before: Wiring, after: Wiring): boolean {
  const hasMoved = (old: SubscriberPlan): boolean => {
    const { domain, repairer } = subscriberOf(after, old.id) ?? old;
    return domain !== old.domain || (old.repairer ?? repairer) !== repairer;
  };
  const changedBus = Object.entries(before.events).some(
    ([type, { domain }]) => (after.events[type]?.domain ?? domain) !== domain,
  );
  return changedBus || before.fanOut !== after.fanOut || Object.values(before.subscribers).some(hasMoved);
}

/** Stored progress must be found where it is, and mean what it meant. */
async function progressProblems({ runtime, app }: Deployment, old: SubscriberPlan): Promise<string[]> {
  const next = subscriberOf(runtime.wiring, old.id);
  if (!next || (isRebuildable(old) && isRebuildable(next))) return [];
  const file = fileOf(app, old.id) ?? old.id;
  const { homes } = await readRegistration(runtime, old);
  const isUntouched = (streams: readonly string[]): Promise<boolean> =>
    hasNoProgress(runtime, { ...old, homes }, streams);
  if (old.input !== next.input || isRebuildable(old) !== isRebuildable(next)) {
    if (!isRebuildable(old) && (await isUntouched(Object.keys(homes)))) return [];
    return [
      `${file}: ${old.id} was deployed as ${natureOf(old)}, and its progress means nothing to ${natureOf(next)}. Give the file another name.`,
    ];
  }
  const moved = Object.entries(withRecordedHomes(next, homes).homes).flatMap(([stream, home]) =>
    (homes[stream] ?? home) === home ? [] : stream,
  );
  if (moved.length === 0 || (await isUntouched(moved))) return [];
  const pins = Object.keys(next.homes).map((stream) => [stream, homes[stream] ?? next.homes[stream]]);
  const pin = pins.every(([, home]) => home === pins[0]?.[1])
    ? `'${pins[0]?.[1]}'`
    : `{ ${pins.map(([stream, home]) => `'${stream}': '${home}'`).join(', ')} }`;
  return [
    `${file}: its progress on ${moved.join(' and ')} would move, so it would handle old events again. Add \`progress: ${pin}\`.`,
  ];
}

function natureOf(subscriber: SubscriberPlan): string {
  if (isRebuildable(subscriber)) return 'a projection';
  return subscriber.input === 'sends' ? 'a handler of commands' : 'a handler of events';
}

/** Aggregates and rebuilds look for a type's events in its stream. */
async function streamProblems({ runtime, app }: Deployment, type: string, before: string): Promise<string[]> {
  const stream = runtime.wiring.events[type]?.stream ?? before;
  if (stream === before || !(await hasLogs(runtime, before))) return [];
  const file = app.messages.find((message) => message.type.type === type)?.file;
  return [
    `${file}: ${type} moves from stream ${before} to ${stream}, where its stored events would not be found. Leave it in ${before}, and declare a new type for ${stream}.`,
  ];
}
