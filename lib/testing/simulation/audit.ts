import type { CursorId, Wake } from '../../core/log/wake.ts';
import type { Wakeup } from '../../core/ports/ports.ts';
import { type Registration, registrationKey } from '../../core/runtime/registry.ts';
import { partitions, sameLog } from '../../core/store/keys.ts';
import type { ViewRegistration } from '../../features/views/stored.ts';
import type { Projection } from '../../model/views/index.ts';
import { foldInto } from '../rows.ts';
import { isOfKind, jsonOf } from './handlers.ts';
import { type History, inOwnersOrder, type Logged, nameOf } from './history.ts';
import type { Oracle } from './oracle.ts';
import type { Cloud } from './ports.ts';
import { labelOf } from './trace.ts';
import type { World } from './world.ts';

/**
 * Checks an idle app: nothing is stuck, no acknowledged event is missing, and each view equals a rebuild from its logs.
 */
export function audit(world: World, oracle: Oracle, cloud: Cloud, acknowledged: readonly string[]): void {
  const { history, subscribers } = oracle;
  for (const id of acknowledged) {
    if (!history.find('events', id) && !history.find('sends', id))
      world.violated('Durable', `${id} was acknowledged, and is in no log`, {});
  }
  for (const subscriber of Object.keys(subscribers)) {
    const stored = cloud.store.get(registrationKey(subscriber));
    const registration: Partial<ViewRegistration> = (stored && history.valueOf<Registration>(stored)) ?? {};
    if (registration.paused) continue;
    const sideCursors = [...history.cursors.values()].filter(
      ({ cursor, to }) => cursor.subscriber === subscriber && to.until !== undefined,
    );
    const mainCursors = (registration.branches ?? [undefined]).flatMap((branch) =>
      [...history.logs.values()].map(({ stream, key }) => ({ subscriber, stream, key, branch })),
    );
    for (const cursor of [...mainCursors, ...sideCursors.map((move) => move.cursor)])
      checkCursor(world, oracle, cloud.queues.timers, cursor);
    const live = registration.generations?.find(({ status }) => status === 'live');
    const definition = oracle.definitionOf(subscriber);
    if (live && isOfKind<Projection>(definition, 'projection'))
      checkView(world, oracle, cloud, definition, { subscriber, branch: live.id });
  }
}

function checkCursor(world: World, { history }: Oracle, timers: ReadonlySet<Wakeup>, cursor: CursorId): void {
  const messages = history.messagesFor(cursor.subscriber, cursor);
  if (messages.length === 0) return;
  const { position = 0, until = Infinity, deliveryState = {} } = history.progressOf(cursor) ?? {};
  const next = messages.find((message) => message.position > position && message.position <= until);
  if (!next) return;
  const incident = history.incidents.get(deliveryState.incident ?? '');
  if (deliveryState.state === 'parked' && incident && !incident.resolution) return;
  if (waitsForEarlier(history, cursor.subscriber, next)) return;
  const isItsTimer = ({ message }: Wakeup): boolean => {
    const { subscriber, branch, ...log } = message as Wake;
    return subscriber === cursor.subscriber && branch === cursor.branch && nameOf(log) === nameOf(cursor);
  };
  if (deliveryState.state === 'waiting' && [...timers].some(isItsTimer)) return;
  const detail = `${cursor.subscriber} has not handled ${labelOf(next)}, and has no wake-up, timer or incident for it`;
  world.violated('Visible', detail, { fn: cursor.subscriber, log: nameOf(cursor) });
}

/**
 * A delayed message waits while an earlier message with the same sender and key is unfinished. The earlier message gets
 * a check of its own.
 */
function waitsForEarlier(history: History, subscriber: string, { entry, log }: Logged): boolean {
  const { notBefore = 0, rank, source, target } = entry;
  if (rank === undefined || !target) return false;
  return [...history.logs.values()].some(({ stream, key, sends: [first] }) => {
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
    return isEarlier && !history.progressOf({ stream, key, subscriber })?.position;
  });
}

/** A rebuild may read the logs in any order, so this check folds them in a random order. */
function checkView(
  world: World,
  oracle: Oracle,
  { store }: Cloud,
  projection: Projection,
  { subscriber, branch }: { subscriber: string; branch: string },
): void {
  const { history } = oracle;
  const rebuilt = new Map<string, unknown>();
  const logs = [...history.logs.values()].map((log) => ({ log, place: world.random.next() }));
  for (const { log } of logs.sort((a, b) => a.place - b.place)) {
    const reached =
      history.progressOf({ stream: log.stream, key: log.key, subscriber, branch })?.position ?? 0;
    for (const message of history.messagesFor(subscriber, log).toSorted(inOwnersOrder)) {
      const event = message.position <= reached && oracle.currentOf(subscriber, message);
      if (event) foldInto(rebuilt, projection, event);
    }
  }
  const items = store.all(partitions.view(subscriber, branch));
  const rows = new Map(items.map((item) => [item.sk, history.valueOf(item)]));
  for (const key of new Set([...rebuilt.keys(), ...rows.keys()])) {
    const [actual, expected] = [rows, rebuilt].map((values) => jsonOf(values.get(key) ?? null));
    if (actual === expected) continue;
    const hint = projection.key ? ' Does it depend on the order between logs?' : '';
    const detail = `The view ${projection.name} has ${actual} for ${key}, and a rebuild gives ${expected}.${hint}`;
    world.violated('Rebuildable', detail, { fn: subscriber });
  }
}
