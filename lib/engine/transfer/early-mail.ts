import { type App, type Declared, declaredOfKind } from '../../model/app.ts';
import { everyStep } from '../../model/workflows/steps.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import { readHead } from '../log/read.ts';
import type { SubscriberPlan } from '../plan/types.ts';
import type { Ports } from '../ports.ts';
import type { Runtime } from '../runtime.ts';
import { write } from '../storage/items.ts';
import type { LogId } from '../storage/keys.ts';
import { itemsIn, putRecord, recordOf } from '../storage/records.ts';
import { nextDelivery } from '../worker/backlog.ts';
import { type Delivery, newLane } from '../worker/lane.ts';
import { contract } from '../worker/outcome.ts';
import { awaitingKeys } from '../workflows/mail.ts';
import { listenerOf } from '../workflows/mediator.ts';
import { type RunName, readRun, runName, runPartition } from '../workflows/run.ts';
import type { LineOf } from './lines.ts';
import { eachLog, type Section } from './walk.ts';

// A workflow keeps an event or a signal that comes before its run. No index lists those, so the logs lead to them.

type MailLine = LineOf<'mail'>;

export function mailSections(runtime: Runtime, app: App): Section[] {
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
  const progress = { position: 0, revision: 0, until, standing: {} };
  const lane = newLane(subscriber, { ...log, subscriber: subscriber.id }, [], progress);
  const keys = new Set<string>();
  while (await nextDelivery(runtime, lane, { since: {} }))
    for (const key of lane.pending.splice(0).flatMap(keysOf)) keys.add(key);
  return keys;
}

async function earlyMail(ports: Ports, run: RunName): Promise<MailLine[]> {
  if (await readRun(ports, run)) return [];
  const lines: MailLine[] = [];
  for await (const item of itemsIn(ports, runPartition(run), { from: 'mail#', to: 'mail#~' })) {
    const { value: mail } = await recordOf<MailLine['mail']>(ports, item);
    lines.push({
      kind: 'mail',
      workflow: run.workflow,
      run: run.id,
      slot: item.sk,
      mail,
      expires: item.expires,
    });
  }
  return lines;
}

export async function importMail(
  ports: Ports,
  { workflow, run, slot, mail, expires }: MailLine,
): Promise<void> {
  const key = { pk: runPartition({ workflow, id: run }), sk: slot };
  await write(ports, [await putRecord(ports, key, mail, { expect: 0, expires })]);
}
