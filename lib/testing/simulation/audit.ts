import type { CursorId, Wake } from '../../core/log/wake.ts';
import type { Item, Wakeup } from '../../core/ports/ports.ts';
import { type Registration, registrationKey } from '../../core/runtime/registry.ts';
import { partitions, sameLog } from '../../core/store/keys.ts';
import type { ViewRegistration } from '../../features/views/generations.ts';
import type { Projection } from '../../model/views/index.ts';
import { foldInto } from '../rows.ts';
import { jsonOf } from './handlers.ts';
import { type Ledger, type Logged, nameOf } from './ledger.ts';
import type { Cloud } from './ports.ts';
import { labelOf } from './trace.ts';
import type { Truth } from './truth.ts';
import type { World } from './world.ts';

/** Checks a quiet app: nothing is stuck, no acknowledged event is missing, and each view is what its logs add up to. */
export function audit(world: World, truth: Truth, cloud: Cloud, acknowledged: readonly string[]): void {
  const { ledger, subscribers } = truth;
  for (const id of acknowledged) {
    if (!ledger.find('events', id) && !ledger.find('sends', id))
      world.violated('Durable', `${id} was acknowledged, and is in no log`, {});
  }
  for (const subscriber of Object.keys(subscribers)) {
    const stored = cloud.store.get(registrationKey(subscriber));
    const registration: Partial<ViewRegistration> = (stored && ledger.valueOf<Registration>(stored)) ?? {};
    if (registration.paused) continue;
    const sides = [...ledger.cursors.values()].filter(
      ({ cursor, to }) => cursor.subscriber === subscriber && to.until !== undefined,
    );
    const mains = (registration.branches ?? [undefined]).flatMap((branch) =>
      [...ledger.logs.values()].map(({ stream, key }) => ({ subscriber, stream, key, branch })),
    );
    for (const cursor of [...mains, ...sides.map((side) => side.cursor)])
      checkCursor(world, truth, cloud.queues.timers, cursor);
    const live = registration.generations?.find(({ status }) => status === 'live');
    if (live && truth.definitionOf(subscriber)?.kind === 'projection')
      checkView(world, truth, cloud, subscriber, live.id);
  }
}

function checkCursor(world: World, { ledger }: Truth, timers: ReadonlySet<Wakeup>, cursor: CursorId): void {
  const messages = ledger.messagesFor(cursor.subscriber, cursor);
  if (messages.length === 0) return;
  const { position = 0, until = Infinity, deliveryState = {} } = ledger.progressOf(cursor) ?? {};
  const next = messages.find((message) => message.position > position && message.position <= until);
  if (!next) return;
  const incident = ledger.incidents.get(deliveryState.incident ?? '');
  if (deliveryState.state === 'parked' && incident && !incident.resolution) return;
  if (waitsForEarlier(ledger, cursor.subscriber, next)) return;
  const isItsTimer = ({ message }: Wakeup): boolean => {
    const { subscriber, branch, ...log } = message as Wake;
    return subscriber === cursor.subscriber && branch === cursor.branch && nameOf(log) === nameOf(cursor);
  };
  if (deliveryState.state === 'waiting' && [...timers].some(isItsTimer)) return;
  const detail = `${cursor.subscriber} has not handled ${labelOf(next)}, and has no wake-up, timer or incident for it`;
  world.violated('Visible', detail, { fn: cursor.subscriber, log: nameOf(cursor) });
}

/** A delayed message waits while an earlier one of its sender and key is unfinished. That one is checked by itself. */
function waitsForEarlier(ledger: Ledger, subscriber: string, { entry, log }: Logged): boolean {
  const { notBefore = 0, rank, source, target } = entry;
  if (rank === undefined || !target) return false;
  return [...ledger.logs.values()].some(({ stream, key, sends: [first] }) => {
    const other = first?.entry;
    if (
      other?.rank === undefined ||
      other.to !== subscriber ||
      other.source !== source ||
      !sameLog(other.target, target)
    )
      return false;
    const isEarlier =
      ((other.notBefore ?? 0) - notBefore || other.rank - rank || (key < log.key ? -1 : 0)) < 0;
    return isEarlier && !ledger.progressOf({ stream, key, subscriber })?.position;
  });
}

/** A rebuild may take the logs in any order, so this takes them in a random one. */
function checkView(world: World, truth: Truth, { store }: Cloud, subscriber: string, branch: string): void {
  const { ledger } = truth;
  const projection = truth.definitionOf(subscriber) as Projection;
  const rebuilt = new Map<string, unknown>();
  const logs = [...ledger.logs.values()].map((log) => ({ log, place: world.random.next() }));
  for (const { log } of logs.sort((a, b) => a.place - b.place)) {
    const reached =
      ledger.progressOf({ stream: log.stream, key: log.key, subscriber, branch })?.position ?? 0;
    for (const message of ledger.messagesFor(subscriber, log)) {
      const event = message.position <= reached && truth.currentOf(subscriber, message);
      if (event) foldInto(rebuilt, projection, event);
    }
  }
  const items = store.all(partitions.view(subscriber, branch));
  const rows = new Map(items.map((item: Item) => [item.sk, ledger.valueOf(item)]));
  for (const key of new Set([...rebuilt.keys(), ...rows.keys()])) {
    const [has, wants] = [rows, rebuilt].map((values) => jsonOf(values.get(key) ?? null));
    if (has === wants) continue;
    const hint = projection.key ? ' Does it depend on the order between logs?' : '';
    const detail = `The view ${projection.name} has ${has} for ${key}, and a rebuild gives ${wants}.${hint}`;
    world.violated('Rebuildable', detail, { fn: subscriber });
  }
}
