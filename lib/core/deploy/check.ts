import { BatonError } from '../../model/errors.ts';
import { stopMarks } from '../delivery/reconciling/marks.ts';
import { hasLogs } from '../log/catalogue.ts';
import type { SubscriberPlan } from '../runtime/plan.ts';
import {
  isRebuildable,
  type Registration,
  readRegistration,
  registrationKey,
  subscriberOf,
  WHOLE_HISTORY,
  withRecordedHomes,
} from '../runtime/registry.ts';
import type { Deployment, Runtime } from '../runtime/runtime.ts';
import { readRecord } from '../store/records.ts';
import { fileOf, lossProblems, movedCommandProblems } from './losses.ts';
import { readDeployed } from './stored.ts';
import { storedEvents } from './stored-events.ts';
import { hasNoProgress, oldVersionRuns } from './unfinished.ts';

/**
 * Throws, with every reason and its remedy, if the new app would lose or repeat something. It stores only marks and
 * search positions, which save the next check some reads.
 * @param replaceableKinds The kinds of declaration that keep no state under their id but progress, so that a new one
 * can replace a removed one that has caught up.
 */
export async function checkDeploy(
  deployment: Deployment,
  otherProblems: readonly string[] = [],
  replaceableKinds: readonly string[] = [],
): Promise<void> {
  const { runtime } = deployment;
  const deployed = await readDeployed(runtime);
  if (!deployed) return;
  const { wiring, removed, lastHandlers = {} } = deployed;
  if (!deployed.listsActivity) await stopMarks(runtime);
  const found = await Promise.all([
    otherProblems,
    ...Object.values({ ...removed, ...wiring.subscribers }).map((old) => progressProblems(deployment, old)),
    ...Object.values(wiring.subscribers).map((old) =>
      lossProblems(deployment, wiring, old, replaceableKinds),
    ),
    ...Object.entries(lastHandlers).map(([type, id]) => movedCommandProblems(deployment, type, id)),
    ...Object.entries(wiring.events).map(([type, { stream }]) => streamProblems(deployment, type, stream)),
  ]);
  const problems = found.flat().map((problem) => `\n  ${problem}`);
  if (problems.length === 0) return;
  const hint = oldVersionRuns(runtime)
    ? ''
    : '\nIf the stored events do not matter, start with an empty data folder.';
  throw new BatonError('unsafe-deploy', `This change would lose or repeat work:${problems.join('')}${hint}`);
}

/** The new version must look for a subscriber's progress where it is stored, and read it with the same meaning. */
async function progressProblems({ runtime, app }: Deployment, old: SubscriberPlan): Promise<string[]> {
  const next = subscriberOf(runtime.wiring, old.id);
  if (!next || (isRebuildable(old) && isRebuildable(next))) return [];
  const file = fileOf(app, old.id) ?? old.id;
  const { homes } = await readRegistration(runtime, old);
  if (next.takesHistory && !old.takesHistory && (await hasSkipped(runtime, old.id))) {
    return [
      `${file}: ${old.id} was deployed without \`from: 'beginning'\`, so it can no longer take the earlier events in order. Drop the option and replay those events, or give the file another name.`,
    ];
  }
  const isUntouched = (streams: readonly string[]): Promise<boolean> =>
    hasNoProgress(runtime, { ...old, homes }, streams);
  if (old.input !== next.input || isRebuildable(old) !== isRebuildable(next)) {
    if (!isRebuildable(old) && (await isUntouched(Object.keys(homes)))) return [];
    return [
      `${file}: ${old.id} was deployed as ${natureOf(old)}, and its progress means nothing to ${natureOf(next)}. Give the file another name.`,
    ];
  }
  const moved = Object.entries(withRecordedHomes(next, homes).homes).flatMap(([stream, location]) =>
    (homes[stream] ?? location) === location ? [] : stream,
  );
  if (moved.length === 0 || (await isUntouched(moved))) return [];
  const pins = Object.keys(next.homes).map((stream) => [stream, homes[stream] ?? next.homes[stream]]);
  const pin = pins.every(([, location]) => location === pins[0]?.[1])
    ? `'${pins[0]?.[1]}'`
    : `{ ${pins.map(([stream, location]) => `'${stream}': '${location}'`).join(', ')} }`;
  return [
    `${file}: its progress on ${moved.join(' and ')} would move, so it would handle old events again. Add \`progress: ${pin}\`.`,
  ];
}

/** Whether a deployed subscriber started after its stage did. */
async function hasSkipped(runtime: Runtime, id: string): Promise<boolean> {
  const stored = await readRecord<Registration>(runtime, registrationKey(id));
  return Object.values(stored?.value.since ?? {}).some((start) => start !== 0 && start !== WHOLE_HISTORY);
}

function natureOf(subscriber: SubscriberPlan): string {
  if (isRebuildable(subscriber)) return 'a projection';
  return subscriber.input === 'sends' ? 'a handler of commands' : 'a handler of events';
}

/** A type cannot change its stream, because whatever reads its history looks only in the present one. */
async function streamProblems({ runtime, app }: Deployment, type: string, before: string): Promise<string[]> {
  const stream = runtime.wiring.events[type]?.stream ?? before;
  const { file, type: declared } = app.messages.find((message) => message.type.type === type) ?? {};
  if (stream === before || !declared) return [];
  // A delayed event is addressed to its stream already, and has no log there yet.
  const hasEvents =
    (await hasLogs(runtime, before)) ||
    !(await storedEvents(runtime, declared, before, Infinity).next()).done;
  if (!hasEvents) return [];
  return [
    `${file}: ${type} moves from stream ${before} to ${stream}, where its stored events would not be found. Leave it in ${before}, and declare a new type for ${stream}.`,
  ];
}
