// Finds the runs that no message leads to any more, because their workflow has left the app, or because it now takes other
// types or keys. A message can be buffered without a run, and then no index lists it, so this is given each item in the store. That
// happens once, and again whenever a deploy has taken away a route from a message to its runs.

import pMap from 'p-map';
import type { Versioned as Message } from '../../../core/contracts/index.ts';
import { distinct, type Item, type Ports } from '../../../core/ports/index.ts';
import type { Deployment } from '../../../core/runtime/index.ts';
import { digest, itemsIn, readValue, recordOf, rereading } from '../../../core/store/index.ts';
import { type App, findMessageType } from '../../../model/app.ts';
import type { Caller } from '../../../model/auth.ts';
import { findWorkflow, waitsIn, workflowsOf } from '../machine/declared.ts';
import { type RunName, runOfPartition } from '../runs/names.ts';
import { noteRun } from '../runs/reached.ts';
import { stepRecordOf } from '../runs/run.ts';
import type { EarlierRun, Run } from '../runs/stored.ts';
import { runsReachedBy } from '../runs/stored-buffer.ts';
import type { Versioned } from '../runs/stored-steps.ts';
import { listOlderAnswers } from './answers.ts';
import { partsOfKind, readDraft, type Visit } from './draft.ts';
import { readStarts } from './starts.ts';

const RUNS_PER_STEP = 20;

/** A digest of each way in which a personal event or a signal gets to a run. */
export function routesToRuns(app: App): string[] {
  const routes = workflowsOf(app).flatMap(({ definition }) => {
    const { name, start, cancelOn = [] } = definition;
    return [
      ...(start ? [{ name, type: start, by: 'start' }] : []),
      ...cancelOn.map((type) => ({ name, type, by: '' })),
      // A message is noted if `erase` changes its key, so another `erase` makes another route.
      ...waitsIn(definition).flatMap(({ types, key }) =>
        types.map((type) => ({ name, type, by: key ? `${key} ${type.personal?.erase}` : '' })),
      ),
    ];
  });
  const personal = routes.filter(({ type }) => type.personal ?? type.kind === 'command');
  return distinct(personal.map(({ name, type, by }) => digest(name, type.type, by).slice(0, 12))).sort();
}

export async function indexItem({ runtime, app }: Deployment, item: Item): Promise<void> {
  const name = runOfPartition(item.pk);
  if (!name) return;
  const note = (message: Message): Promise<void> =>
    noteRun(runtime, name, findMessageType(app, message.type), message);
  if (typeIn(item) !== undefined) {
    const message = messageIn(item, await currentValue<Versioned>(runtime, item));
    if (message) await note(message);
  }
  const run = item.sk === 'run' && (await currentValue<Run>(runtime, item));
  if (!run || run.expired === 'removed') return;
  const workflow = findWorkflow(app, name.workflow)?.definition;
  if (!workflow) await rereading(() => listOlderAnswers(runtime, item.pk));
  const earlier: EarlierRun[] = [];
  if (run.again)
    for await (const one of itemsIn(runtime, item.pk, { from: 'earlier#', to: 'earlier$' }))
      earlier.push((await recordOf<EarlierRun>(runtime, one)).value);
  for (const start of (await readStarts(runtime, run, earlier, workflow?.start?.stream)).values())
    if (start.type !== workflow?.start?.type) await note(start);
}

/** A record's blob may have been replaced since the scan. */
async function currentValue<T>(ports: Ports, { pk, sk, ...item }: Item): Promise<T | undefined> {
  if (item.blob !== undefined) return readValue<T>(ports, { pk, sk });
  return (await recordOf<T | undefined>(ports, { pk, sk, ...item })).value;
}

/** The type of the message in an item of a run, if it has a buffered or an awaited one. */
function typeIn(item: Item): string | undefined {
  const [kind, type] = item.sk.split('#');
  if (kind === 'mail') return type;
  const step = kind === 'step' ? stepRecordOf(item) : undefined;
  return step?.kind === 'wait' ? step.type : undefined;
}

function messageIn(item: Item, value: Versioned | undefined): (Message & { caller?: Caller }) | undefined {
  const type = typeIn(item);
  return type !== undefined && value ? { version: 1, ...value, type } : undefined;
}

export interface NotedRun {
  readonly name: RunName;
  /** The subject only sent a signal to it. */
  readonly asCaller: boolean;
}

/** A page of the runs that are noted under the subject, and that do have something of theirs. */
export async function nextNotedRuns(
  visit: Visit,
  after: string | undefined,
): Promise<{ runs: NotedRun[]; last?: string }> {
  const range = { from: after && `${after}.`, limit: RUNS_PER_STEP };
  const { items, more } = await visit.deployment.runtime.store.query(
    runsReachedBy(visit.erasure.digest),
    range,
  );
  const names = items.flatMap(({ sk }) => runOfPartition(sk) ?? []);
  const runs = await pMap(names, (name) => checked(visit, name), { concurrency: 4 });
  return { runs: runs.flat(), last: more ? items.at(-1)?.sk : undefined };
}

/** A note has only a digest, and the same id can mean somebody else in another app's events. */
async function checked(visit: Visit, name: RunName): Promise<NotedRun[]> {
  const { deployment, erasure } = visit;
  const draft = await readDraft(visit, name);
  const held = [...draft.parts.values()].flatMap(
    ({ item, value }) => messageIn(item, value as Versioned) ?? [],
  );
  if (held.some(erasure.concerns)) return [{ name, asCaller: false }];
  const earlier = partsOfKind<EarlierRun>(draft, 'earlier').map(({ value }) => value);
  const starts = draft.run ? await readStarts(deployment.runtime, draft.run.value, earlier, undefined) : [];
  if ([...starts.values()].some(erasure.concerns)) return [{ name, asCaller: false }];
  return held.some(({ caller }) => caller && erasure.eraseCaller(caller)) ? [{ name, asCaller: true }] : [];
}
