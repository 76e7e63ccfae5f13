import { getOrCreate } from '../../core/ports/get-or-create.ts';
import type { QueueRecord, Wakeup } from '../../core/ports/ports.ts';
import { sum } from '../../core/ports/sum.ts';
import { deliver, type World } from './world.ts';

const BATCH_SIZE = 10;
const DEDUP_MS = 300_000;

/** After this many receives a message goes to the dead-letter queue, whose consumer sends it again. */
const MAX_RECEIVES = 5;

/** A function as its queue sees it. */
export interface Poller {
  /** How long a received message stays hidden, and its group blocked. */
  readonly visibilityMs: number;
  /** Returns the ids of the records that failed. The promise never settles if the process dies. */
  invoke(records: readonly QueueRecord[]): Promise<readonly string[]>;
}

export interface SimulatedQueues {
  /** The loss of an early wake-up needs no operator, so it is a fault of its own. */
  accept(wakeup: Wakeup, isEarly?: boolean): void;
  depth(queue: string): number;
  /** The text of every message that is in a queue. */
  texts(): string[];
  /** The wake-ups that are not due yet. */
  readonly timers: ReadonlySet<Wakeup>;
}

interface Queued {
  readonly id: string;
  readonly text: string;
  receives: number;
}

interface Group {
  readonly name: string;
  messages: Queued[];
  blocked: boolean;
}

/** FIFO queues that deduplicate by content and hand batches to their functions, as SQS and Lambda do. */
export function simulatedQueues(
  world: World,
  pollerOf: (queue: string) => Poller,
  onLoss: () => void,
): SimulatedQueues {
  const { scheduler, random, faults } = world;
  const queues = new Map<string, Map<string, Group>>();
  const seen = new Map<string, number>();
  const timers = new Set<Wakeup>();
  let count = 0;

  function enqueue(queue: string, name: string, text: string): void {
    const groups = getOrCreate(queues, queue, () => new Map());
    const id = String(++count);
    const group = faults.strikes('overlap') ? `${name}+${id}` : name;
    const { messages } = getOrCreate(groups, group, () => ({ name: group, messages: [], blocked: false }));
    messages.push({ id, text, receives: 0 });
    pollSoon(queue);
  }

  function arrive({ queue, group, message }: Wakeup): void {
    const text = JSON.stringify(message);
    deliver(world, (isRepeat) => {
      const content = `${queue} ${group} ${text}`;
      if (!isRepeat && (seen.get(content) ?? 0) > scheduler.now()) return;
      seen.set(content, scheduler.now() + DEDUP_MS);
      enqueue(queue, group, text);
    });
  }

  function pollSoon(queue: string): void {
    scheduler.after(random.int(1, 40), () => poll(queue));
  }

  function poll(queue: string): void {
    const poller = pollerOf(queue);
    const size = random.chance(0.3) ? 1 : BATCH_SIZE;
    const batch = new Map<Queued, Group>();
    for (const group of queues.get(queue)?.values() ?? []) {
      if (group.blocked) continue;
      if (batch.size === size) {
        pollSoon(queue);
        break;
      }
      for (const message of group.messages.slice(0, size - batch.size)) batch.set(message, group);
      group.blocked = true;
    }
    if (batch.size > 0) receive(queue, poller, batch);
  }

  function receive(queue: string, poller: Poller, batch: ReadonlyMap<Queued, Group>): void {
    const held = new Set(batch.values());
    const remove = (message: Queued, group: Group): void => {
      group.messages = group.messages.filter((other) => other !== message);
    };
    const release = (group: Group): void => {
      if (!held.delete(group)) return;
      group.blocked = false;
      if (group.messages.length > 0) pollSoon(queue);
      else queues.get(queue)?.delete(group.name);
    };
    const isEarly = random.chance(0.2) && faults.strikes('overlap');
    const cancel = scheduler.after(
      isEarly ? random.int(1, random.pick([50, 2000])) : poller.visibilityMs,
      () => {
        for (const [message, group] of batch) {
          if (!held.has(group) || message.receives < MAX_RECEIVES || !group.messages.includes(message))
            continue;
          remove(message, group);
          const text = JSON.stringify({ ...JSON.parse(message.text), careful: true });
          deliver(world, () => enqueue(queue, group.name, text));
        }
        for (const group of held) release(group);
      },
    );
    const records = [...batch.keys()].map((queued) => ({
      id: queued.id,
      message: JSON.parse(queued.text),
      redelivered: ++queued.receives > 1,
    }));
    if (faults.strikes('throttle')) return;
    poller.invoke(records).then((failed) => {
      const failing = new Set([...batch].flatMap(([{ id }, group]) => (failed.includes(id) ? group : [])));
      for (const [message, group] of batch) {
        if (held.has(group) && !failed.includes(message.id)) remove(message, group);
      }
      for (const group of held) if (!failing.has(group)) release(group);
      if (held.size === 0) cancel();
    });
  }

  return {
    timers,
    texts: () =>
      [...queues.values()].flatMap((groups) =>
        [...groups.values()].flatMap(({ messages }) => messages.map(({ text }) => text)),
      ),
    depth: (queue) => sum([...(queues.get(queue)?.values() ?? [])].map(({ messages }) => messages.length)),
    accept(wakeup, isEarly) {
      if (!isEarly && faults.strikes('loss')) {
        world.trace('a queue', `loses ${JSON.stringify(wakeup.message)}`, { fn: wakeup.queue });
        return onLoss();
      }
      if ((wakeup.at ?? 0) <= scheduler.now()) return arrive(wakeup);
      timers.add(wakeup);
      scheduler.at(wakeup.at ?? 0, () => {
        timers.delete(wakeup);
        arrive(wakeup);
      });
    },
  };
}
