import { contract, type Delivery, newCursor, nextDelivery } from '../../core/delivery/index.ts';
import { readHead } from '../../core/log/index.ts';
import type { Item, Ports } from '../../core/ports/index.ts';
import type { Runtime, SubscriberPlan } from '../../core/runtime/index.ts';
import { digest, hitsIn, itemsIn, type LogId, putRecord, recordOf, write } from '../../core/store/index.ts';
import {
  ALL_BUFFERED,
  awaitingKeys,
  listenerOf,
  type RunName,
  readRun,
  runName,
  runPartition,
} from '../../features/workflows/index.ts';
import { type App, type Declared, declaredOfKind } from '../../model/app.ts';
import { everyStep } from '../../model/workflows/steps.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import type { LineOf } from './lines.ts';
import { type Bookmark, eachLog, LISTED, type Part, type Section } from './walk.ts';

// A workflow keeps an event or a signal that comes before its run. No index lists those, so the logs lead to them.
// An import brings no log for a signal, so it lists the mail that it stores, and names the run in the item's body.

const IMPORTED = 'mail#imported';

type MailLine = LineOf<'mail'>;

export function mailSections(runtime: Runtime, app: App): Section[] {
  return [
    { name: '5 imported', read: (from) => importedParts(runtime, from) },
    ...loggedSections(runtime, app),
  ];
}

async function* importedParts(ports: Ports, from: Bookmark): AsyncGenerator<Part> {
  for await (const { pk, sk, sort } of hitsIn(ports, [0, IMPORTED], { after: from.listed, limit: LISTED })) {
    const item = await ports.store.get({ pk, sk });
    if (!item?.body) continue;
    const run: RunName = JSON.parse(item.body);
    const lines = (await readRun(ports, run)) ? [] : [await mailLine(ports, run, item)];
    yield { lines, bookmark: { listed: sort } };
  }
}

function loggedSections(runtime: Runtime, app: App): Section[] {
  return declaredOfKind<Workflow>(app, 'workflow').flatMap((declared) => {
    const steps = declared.definition.versions.flatMap(({ blocks }) => everyStep(blocks));
    const awaited = steps.flatMap((step) => (step.kind === 'wait' ? step.type.type : []));
    return [declared.id, listenerOf(declared.id)]
      .flatMap((id) => runtime.wiring.subscribers[id] ?? [])
      .filter(({ on }) => on.some((type) => awaited.includes(type)))
      .flatMap((subscriber) =>
        Object.keys(subscriber.homes).map((stream) => ({
          name: `5 ${subscriber.id} ${stream}`,
          read: eachLog(runtime, stream, async (log) => {
            const lines: MailLine[] = [];
            for (const key of await awaitingKeysIn(runtime, declared, subscriber, log))
              lines.push(...(await earlyMail(runtime, runName(declared.definition.name, key))));
            return { lines };
          }),
        })),
      );
  });
}

/** The keys of all the runs that may wait for a message of this log. */
async function awaitingKeysIn(
  runtime: Runtime,
  { id, definition }: Declared<Workflow>,
  subscriber: SubscriberPlan,
  log: LogId,
): Promise<Set<string>> {
  const { open } = contract(runtime, id, definition);
  const keysOf = (delivery: Delivery): string[] => {
    try {
      return awaitingKeys(definition, open(delivery));
    } catch {
      // The workflow could not take this message either, so it has kept nothing.
      return [];
    }
  };
  const until = (await readHead(runtime, log))?.[subscriber.input === 'sends' ? 'sent' : 'sequence'] ?? 0;
  const progress = { position: 0, revision: 0, until, deliveryState: {} };
  const cursor = newCursor(subscriber, { ...log, subscriber: subscriber.id }, [], progress);
  const keys = new Set<string>();
  while (await nextDelivery(runtime, cursor, { since: {} }))
    for (const key of cursor.pending.splice(0).flatMap(keysOf)) keys.add(key);
  return keys;
}

async function earlyMail(ports: Ports, run: RunName): Promise<MailLine[]> {
  if (await readRun(ports, run)) return [];
  const lines: MailLine[] = [];
  for await (const item of itemsIn(ports, runPartition(run), ALL_BUFFERED)) {
    const isImported = item.body !== undefined;
    if (!isImported) lines.push(await mailLine(ports, run, item));
  }
  return lines;
}

async function mailLine(ports: Ports, run: RunName, item: Item): Promise<MailLine> {
  const { value: mail } = await recordOf<MailLine['mail']>(ports, item);
  return { kind: 'mail', workflow: run.workflow, run: run.id, slot: item.sk, mail, expires: item.expires };
}

export async function importMail(
  ports: Ports,
  { workflow, run, slot, mail, expires }: MailLine,
): Promise<void> {
  const name: RunName = { workflow, id: run };
  const key = { pk: runPartition(name), sk: slot };
  const indexes = [{ partition: IMPORTED, sort: digest(key.pk, key.sk) }];
  await write(ports, [
    await putRecord(ports, key, mail, { expect: 0, expires, indexes, body: JSON.stringify(name) }),
  ]);
}
