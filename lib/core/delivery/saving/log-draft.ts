import { type Commit, type CommitExtras, nextCommit, seal } from '../../log/commit.ts';
import { itemsOfDelayed, postDelayed } from '../../log/delay-queue.ts';
import { bytesOf, type OutboxMessage } from '../../log/entries.ts';
import { limits } from '../../ports/limits.ts';
import type { Ports } from '../../ports/ports.ts';
import type { LogId } from '../../store/keys.ts';
import { DRAFT_ITEMS, type Draft } from '../consumer.ts';
import { MAX_DELAYED } from './outcome.ts';
import { contentFor } from './results.ts';

export interface LogDraft extends Pick<Draft, 'writes'> {
  isFull(): boolean;
  /** Adds events for this log, and outbox messages for others. The commit's time is not before `notBefore`. */
  add(sends: readonly OutboxMessage[], notBefore?: number): void;
}

/** Collects the commit that follows `head`. */
export function logDraft(
  ports: Ports,
  log: LogId,
  head: Commit | undefined,
  stamp?: CommitExtras['stamp'],
): LogDraft {
  const all: OutboxMessage[] = [];
  let bytes = 0;
  let delayed = 0;
  let earliest = 0;
  return {
    add(sends, notBefore = 0) {
      for (const send of sends) all.push(send);
      bytes += bytesOf(sends);
      delayed += sends.filter((send) => send.notBefore !== undefined).length;
      earliest = Math.max(earliest, notBefore);
    },
    isFull: () =>
      bytes >= limits.commitBytes * 0.9 || itemsOfDelayed(delayed + MAX_DELAYED + 1) > DRAFT_ITEMS,
    async writes() {
      // A refusal or a bare reply needs no commit: it was right for the log as it was when read.
      if (all.length === 0) return [];
      const content = contentFor(
        log,
        all.filter(({ notBefore }) => notBefore === undefined),
      );
      const sealed = await seal(ports, log, content);
      const { writes, last } = await postDelayed(ports, all, { after: head?.lastDelayed });
      return [
        nextCommit(ports, log, head, sealed, { notBefore: earliest, stamp, lastDelayed: last }),
        ...writes,
      ];
    },
  };
}
