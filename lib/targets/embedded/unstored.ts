import type { Wakeup } from '../../core/ports/ports.ts';

/** A wake-up that is queued in memory. */
export interface Unstored {
  readonly id: number;
  readonly wakeup: Wakeup;
  /** Called once it has been handled. */
  readonly onRemoved: () => void;
  /** It has been given a row after all. */
  hasRow: boolean;
}

/** The wake-ups that are queued in memory, the oldest first. */
export interface UnstoredWakeups {
  readonly byId: ReadonlyMap<number, Unstored>;
  inGroup(group: Pick<Wakeup, 'queue' | 'group'>): Unstored[];
  add(message: Unstored): void;
  remove(message: Unstored): void;
}

const nameOf = ({ queue, group }: Pick<Wakeup, 'queue' | 'group'>): string => `${queue} ${group}`;

export function unstoredWakeups(): UnstoredWakeups {
  const byId = new Map<number, Unstored>();
  const byGroup = new Map<string, Set<Unstored>>();
  return {
    byId,
    inGroup: (group) => [...(byGroup.get(nameOf(group)) ?? [])],
    add(message) {
      const name = nameOf(message.wakeup);
      byId.set(message.id, message);
      byGroup.set(name, (byGroup.get(name) ?? new Set<Unstored>()).add(message));
    },
    remove(message) {
      const name = nameOf(message.wakeup);
      const group = byGroup.get(name);
      byId.delete(message.id);
      group?.delete(message);
      if (group?.size === 0) byGroup.delete(name);
      message.onRemoved();
    },
  };
}
