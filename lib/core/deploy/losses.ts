import { type App, type Declared, declaredOfKind } from '../../model/app.ts';
import type { Retired } from '../../model/retired.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import { incidentIndex } from '../delivery/stored.ts';
import { hasLogs, logsAfter } from '../log/catalogue.ts';
import type { SubscriberPlan, Wiring } from '../runtime/plan.ts';
import { isRebuildable, readRegistration, subscriberOf } from '../runtime/registry.ts';
import type { Deployment, Runtime } from '../runtime/runtime.ts';
import { partitions, streams } from '../store/keys.ts';
import { lookupAfter } from '../store/ranges.ts';
import { noteKey } from './stored.ts';
import { CHECK_MINUTES, findUnfinished, oldVersionRuns, type Unfinished } from './unfinished.ts';

export function fileOf({ declared }: App, id: string): string | undefined {
  return declared.find((found) => found.id === id)?.file;
}

/** What the new app would lose or repeat of the work of one deployed subscriber. */
export async function lossProblems(
  deployment: Deployment,
  before: Wiring,
  old: SubscriberPlan,
  replaceableKinds: readonly string[],
): Promise<string[]> {
  const { runtime, app } = deployment;
  const next = subscriberOf(runtime.wiring, old.id);
  const incidents = incidentIndex('open', { subscriber: old.id });
  if (!next && (await lookupAfter(runtime, incidents, { limit: 1 })).items.length > 0) {
    const renamed = successorOf(deployment, before, old, old.on);
    const remedy = renamed
      ? `If ${renamed.file} is the same subscriber, add \`formerly: '${old.id}'\` there. If not, put it back`
      : 'Put it back';
    return [
      `${old.id} is removed, but has open incidents that nobody could resolve afterwards. ${remedy}, and retry or discard them first.`,
    ];
  }
  if (isRebuildable(old)) return next ? [] : renamedViewProblems(deployment, before, old);

  const kept = old.on.filter((type) => !isRetired(app, old.id, type));
  const dropped = kept.filter((type) => !next?.on.includes(type));
  const isLeft = (stream: string): boolean => !next || !Object.hasOwn(next.homes, stream);
  const carries = (stream: string, type: string): boolean =>
    old.input === 'sends' || before.events[type]?.stream === stream;
  const isLost = (stream: string, type: string): boolean =>
    carries(stream, type) && (isLeft(stream) ? kept : dropped).includes(type);
  const atRisk = Object.keys(old.homes).filter((stream) => kept.some((type) => isLost(stream, type)));
  if (atRisk.length === 0) return [];

  const successor = next ? undefined : successorOf(deployment, before, old, dropped);
  const rename = successor && [
    `${successor.file}: is new and takes over from ${old.id}, which is removed. If it is the same subscriber, add \`formerly: '${old.id}'\`. If not, ${giveUp(old.id)}.`,
  ];
  // While the old version runs, the two subscribers would both run for a while, or neither would.
  if (rename && (oldVersionRuns(runtime) || !replaceableKinds.includes(successor.definition.kind)))
    return rename;
  if (rename && dependsOnId(deployment, successor.id)) return rename;
  const inbox = streams.inbox(old.id);
  const hasRequests = atRisk.includes(inbox) && (await hasLogs(runtime, inbox));
  if (rename && (hasRequests || (await readRegistration(runtime, old)).paused)) return rename;
  const unfinished = await findUnfinished(runtime, old, atRisk, isLost);
  if (unfinished === 'out-of-time') {
    return [
      `${old.id}: proving that it leaves nothing behind takes more than ${CHECK_MINUTES} minutes. Deploy again, and the check goes on from where it stopped. Or see that it has caught up, then ${giveUp(old.id, next && dropped)}.`,
    ];
  }
  if (unfinished) return rename ?? [describe(unfinished, next)];

  const problems: string[] = [];
  for (const type of hasRequests ? dropped : [])
    problems.push(...(await movedCommandProblems(deployment, type, old.id)));
  return problems;
}

/** Reports a command that another handler has than `former`, if that one has got a request with an Idempotency-Key. */
export async function movedCommandProblems(
  { runtime, app }: Deployment,
  type: string,
  former: string,
): Promise<string[]> {
  const handler = runtime.wiring.commands[type]?.handler ?? former;
  if (handler === former || isRetired(app, former, type)) return [];
  if (!(await hasKeyedRequest(runtime, streams.inbox(former), type))) return [];
  return [
    `${fileOf(app, handler) ?? handler}: takes over ${type} from ${former}, which remembers the Idempotency-Keys of earlier requests, so a repeated one would be carried out again. Keep the command under that id, with \`formerly\` if its file has changed. Or, once no caller will repeat one, ${giveUp(former, [type])}.`,
  ];
}

/** Under a new id it would take its history again, or miss the events of commands whose `heardBy` names the old one. */
function dependsOnId({ runtime, app }: Deployment, id: string): boolean {
  const isHearing = declaredOfKind<Workflow>(app, 'workflow').some(
    ({ definition }) => definition.heardBy?.[id],
  );
  return isHearing || subscriberOf(runtime.wiring, id)?.takesHistory === true;
}

/**
 * A view can be built again under a new id, but without the corrections and discards that were made under the old one.
 * Its generations would also count from 1 again, which an outside database has seen already.
 */
async function renamedViewProblems(
  deployment: Deployment,
  before: Wiring,
  old: SubscriberPlan,
): Promise<string[]> {
  const { runtime, app } = deployment;
  const kept = old.on.filter((type) => !isRetired(app, old.id, type));
  const successor = successorOf(deployment, before, old, kept);
  const isExternal = successor?.definition.kind === 'external-projection';
  if (!successor || !(isExternal || (await mayHaveCorrections(runtime, old)))) return [];
  const loss = isExternal
    ? 'it would write to generations that its database may hold already'
    : 'its rows would lack the corrections and discards made there';
  return [
    `${successor.file}: is new and takes over from ${old.id}, which is removed, so ${loss}. If it is the same projection, add \`formerly: '${old.id}'\`. If not, ${giveUp(old.id)}.`,
  ];
}

/** Only a repair, an incident or an import makes a correction. */
export async function mayHaveCorrections(
  { store }: Runtime,
  { id, repairer }: SubscriberPlan,
): Promise<boolean> {
  if (repairer !== undefined || (await store.get(noteKey('corrections', id)))) return true;
  return (await store.query(partitions.incidents(id), { limit: 1 })).items.length > 0;
}

/** Without a type, it says whether all of the subscriber's work is given up. */
export function isRetired(app: App, id: string, type: string = '*'): boolean {
  return declaredOfKind<Retired>(app, 'retired')
    .flatMap(({ definition }) => definition.retirements)
    .some(({ subscriber, types }) => subscriber === id && (types?.includes(type) ?? true));
}

/** A new subscriber that looks like the old one under another name. */
function successorOf(
  { app, runtime }: Deployment,
  before: Wiring,
  old: SubscriberPlan,
  types: readonly string[],
): Declared | undefined {
  return Object.values(runtime.wiring.subscribers)
    .filter(
      (next) =>
        !subscriberOf(before, next.id) &&
        isRebuildable(next) === isRebuildable(old) &&
        next.input === old.input,
    )
    .filter(({ on }) => on.some((type) => types.includes(type)))
    .map(({ id }) => app.declared.find((found) => found.id === id))
    .find((found) => found !== undefined);
}

/** The inbox key of a request with an Idempotency-Key ends in that key's digest. */
async function hasKeyedRequest(runtime: Runtime, inbox: string, type: string): Promise<boolean> {
  for await (const { log } of logsAfter(runtime, inbox))
    if (log.key.startsWith(`${type}_`) && /^[0-9a-f]{32}$/.test(log.key.slice(type.length + 1))) return true;
  return false;
}

function describe(
  { cursor: { id: cursor }, delivery }: Unfinished,
  next: SubscriberPlan | undefined,
): string {
  const { type, key, source } = delivery.envelope;
  const { notBefore } = delivery.entry;
  const due = notBefore === undefined ? '' : `, due at ${new Date(notBefore).toISOString()}`;
  const change = !next
    ? 'is removed'
    : next.on.includes(type)
      ? `would no longer read what ${source} left in ${cursor.stream}`
      : `no longer takes ${type}`;
  return `${cursor.subscriber} ${change}, but has not handled ${type} for key ${JSON.stringify(key)}${due}. Let the deployed version finish it or, to give it up, ${giveUp(cursor.subscriber, next && [type])}.`;
}

function giveUp(id: string, types: readonly string[] = []): string {
  const only = types.length > 0 ? `, types: [${types.map((type) => `'${type}'`).join(', ')}]` : '';
  return `add a file with \`export default retired({ subscriber: '${id}'${only} })\``;
}
