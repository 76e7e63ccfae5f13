import { ERASED_TEXT, rewriteCommit } from '../../../core/erasure/index.ts';
import { eraseIncidentsIn } from '../../../core/incidents/index.ts';
import { type Content, commitOf, contentOf, inboxLog, slotOf } from '../../../core/log/index.ts';
import type { ItemKey } from '../../../core/ports/index.ts';
import { itemsIn, type LogId, partitions } from '../../../core/store/index.ts';
import { RUN_FAILED, type Run, type RunFailed } from '../runs/stored.ts';
import { runOfInboxKey } from '../runs/stored-steps.ts';
import { REPLACED } from '../steps/placeholders.ts';
import type { Visit } from './draft.ts';
import { holdsPartition } from './stored.ts';

/** The index entry of a commit with which a run has put itself on hold. */
export function holdEntries({ key }: LogId, { sends }: Content): ItemKey[] {
  const run = sends[0]?.type === RUN_FAILED ? runOfInboxKey(key) : undefined;
  return run ? [{ pk: holdsPartition(run), sk: key }] : [];
}

/** A hold for a placeholder names only steps and fields, and a person needs it to know what a retry accepts. */
export function erasedReason(reason: string): string {
  return reason.startsWith(REPLACED) ? reason : ERASED_TEXT;
}

/**
 * Erases the reason in each message with which the run has put itself on hold, and in that message's incidents.
 * `erase` takes out only a part of the reason, and the incidents are then left to the search for quotes. That would not
 * find a reworded one, so `withIncidents` erases the errors of each message that changes.
 */
export async function eraseHolds(
  visit: Visit,
  run: Run,
  erase?: (reason: string) => string,
  { withIncidents = false } = {},
): Promise<void> {
  const { deployment, erasure, findings } = visit;
  const { runtime } = deployment;
  const keys = new Set(run.trouble ? [run.trouble.letter] : []);
  for await (const { sk } of itemsIn(runtime, holdsPartition(run))) keys.add(sk);
  for (const key of keys) {
    const log = inboxLog(run.mediator, key);
    const item = await runtime.store.get({ pk: partitions.log(log), sk: slotOf(1, 1) });
    const [message] = item ? (await contentOf(runtime, commitOf(log, item))).sends : [];
    const held = message?.type === RUN_FAILED ? (message.data as RunFailed) : undefined;
    const reason = held && (erase ?? erasedReason)(held.reason);
    const isChanged = reason !== held?.reason;
    // The incidents go first, because a message that is erased already shows no change after a crash.
    if (erase ? withIncidents && isChanged : !held?.reason.startsWith(REPLACED))
      for (const found of await eraseIncidentsIn(deployment, erasure, { log, messages: [] }))
        findings.set(found.where, found);
    if (item && message && isChanged) {
      const data = { ...held, reason };
      if (!erasure.dryRun) await rewriteCommit(runtime, item, { events: [], sends: [{ ...message, data }] });
      const where = `${run.workflow}/${run.key} hold ${key}`;
      findings.set(where, { place: 'runs', where });
    }
  }
}
