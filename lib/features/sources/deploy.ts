// A source knows a repeated event by its own id and the result of `idOf`, so a change of either would let it through.

import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../core/contracts/index.ts';
import { isRetired, oldVersionRuns, readDeployed } from '../../core/deploy/index.ts';
import { contentOf, hasLogs, listLogs, readHead } from '../../core/log/index.ts';
import { type Deployment, type Runtime, settleMs } from '../../core/runtime/index.ts';
import { digest, readValue, streams, updateRecord } from '../../core/store/index.ts';
import { type Declared, declaredOfKind } from '../../model/app.ts';
import type { OutsideEvent, Source } from '../../model/source.ts';
import { opened } from './outside.ts';
import { type DeployedSource, type DeployedSources, sourcesKey } from './stored.ts';

/** How many of a source's latest events are given to its `idOf` again. */
const COMPARED_EVENTS = 50;

/** The order of a pattern's keys makes no difference to the bus. */
function ruleOf({ bus, pattern }: Source): string {
  const sorted = (_: string, one: unknown): unknown =>
    isRecord(one) ? Object.fromEntries(Object.entries(one).sort(([a], [b]) => (a < b ? -1 : 1))) : one;
  return digest(JSON.stringify([bus, pattern], sorted));
}

function usesBusIds({ idOf }: Source): boolean {
  try {
    return idOf({ id: 'the id' } as OutsideEvent) === 'the id';
  } catch {
    return false;
  }
}

export async function sourceProblems({ runtime, app }: Deployment): Promise<string[]> {
  const sources = declaredOfKind<Source>(app, 'source');
  const stored = sources.length > 0 && (await readValue<DeployedSources>(runtime, sourcesKey));
  if (!stored) return [];
  const { removed = {} } = (await readDeployed(runtime)) ?? {};
  const giveUp = (id: string): string =>
    `once no such event can come again, add a file with \`export default retired({ subscriber: '${id}' })\`.`;
  const problems: string[] = [];
  for (const source of sources) {
    const { id, file, definition } = source;
    const rule = ruleOf(definition);
    const before = isRetired(app, id) ? undefined : stored[id];
    const event = before && (await eventWithOtherId(runtime, source, before));
    if (event)
      problems.push(
        `${file}: \`idOf\` gives another id for the stored event ${JSON.stringify(event)}, so a repeat of an earlier event would be handled again. Undo that or, ${giveUp(id)}`,
      );
    // A source that this very deploy removes has a check of its own.
    for (const former of Object.hasOwn(stored, id) ? [] : Object.keys(removed)) {
      const isGone = stored[former]?.rule === rule && !sources.some((other) => other.id === former);
      if (isGone && !isRetired(app, former) && (await hasLogs(runtime, streams.inbox(former))))
        problems.push(
          `${file}: takes the events of the removed source ${former}, which remembers their ids, so a repeat would be handled again. Add \`formerly: '${former}'\` or, ${giveUp(former)}`,
        );
    }
  }
  return problems;
}

/** The bus's id of such an event, if there is one among the latest. */
async function eventWithOtherId(
  runtime: Runtime,
  { id, definition }: Declared<Source>,
  { since, usesBusIds }: DeployedSource,
): Promise<string | undefined> {
  const { logs } = await listLogs(runtime, streams.inbox(id), {
    limit: COMPARED_EVENTS,
    reverse: true,
    since,
  });
  for (const log of logs) {
    const head = await readHead(runtime, log);
    const [stored] = head ? (await contentOf(runtime, head)).sends : [];
    const event = stored?.data as OutsideEvent;
    if (!usesBusIds && event?.id === stored?.target.key) continue;
    // An erasure leaves too little of an event to give its id.
    if (event?.detail === null) continue;
    try {
      const [first, second] = [1, 2].map(() => opened(definition, structuredClone(event)).sourceId);
      // An id that is made at random has never recognised a repeat.
      if (first === second && first !== stored?.target.key) return event.id;
    } catch {
      // An event that does not pass the schema has no id to compare.
    }
  }
  return undefined;
}

export async function recordSources(deployment: Deployment): Promise<void> {
  const { runtime, app } = deployment;
  // The old version may go on storing events with its own ids for a while.
  const now = runtime.clock.now() + (oldVersionRuns(runtime) ? settleMs(deployment) : 0);
  await updateRecord<DeployedSources>(runtime, sourcesKey, (stored = {}) => {
    const next = Object.fromEntries(Object.entries(stored).filter(([id]) => !isRetired(app, id)));
    for (const { id, definition } of declaredOfKind<Source>(app, 'source'))
      next[id] = {
        rule: ruleOf(definition),
        usesBusIds: usesBusIds(definition),
        since: next[id]?.since ?? now,
      };
    return isDeepStrictEqual(stored, next) ? undefined : next;
  });
}
