import { ERASED_TEXT, rewriteCommit } from '../../../core/erasure/index.ts';
import { eraseIncidentsIn } from '../../../core/incidents/index.ts';
import {
  CORRELATION_INDEX,
  commitOf,
  contentOf,
  correlationPartition,
  inboxLog,
  slotOf,
} from '../../../core/log/index.ts';
import { hitsIn, logOfPartition, partitions } from '../../../core/store/index.ts';
import { type EarlierRun, RUN_FAILED, type Run, type RunFailed } from '../runs/stored.ts';
import { runOfInboxKey } from '../runs/stored-steps.ts';
import { partsOfKind, type RunDraft, type Visit } from './draft.ts';

/**
 * Erases the reason in each message with which the run has put itself on hold, and in that message's incidents.
 * `erase` takes out only a part of the reason, and the incidents are then left to the search for quotes.
 */
export async function eraseHolds(
  visit: Visit,
  draft: RunDraft,
  run: Run,
  isTheirs: boolean,
  erase?: (reason: string) => string,
): Promise<void> {
  const { deployment, erasure, findings } = visit;
  const { runtime } = deployment;
  const keys = new Set(run.trouble ? [run.trouble.letter] : []);
  // The run names only its present hold. The earlier ones are listed with all its other messages, which may be many.
  const runs = isTheirs ? [run, ...partsOfKind<EarlierRun>(draft, 'earlier').map(({ value }) => value)] : [];
  for (const { provenance } of runs) {
    const index = [CORRELATION_INDEX, correlationPartition(provenance.correlationId ?? '')] as const;
    for await (const { pk } of hitsIn(runtime, index, {})) {
      const key = logOfPartition(pk)?.key ?? '';
      if (pk === partitions.log(inboxLog(run.mediator, key)) && runOfInboxKey(key)?.id === run.id)
        keys.add(key);
    }
  }
  for (const key of keys) {
    const log = inboxLog(run.mediator, key);
    const item = await runtime.store.get({ pk: partitions.log(log), sk: slotOf(1, 1) });
    const [message] = item ? (await contentOf(runtime, commitOf(log, item))).sends : [];
    const held = message?.type === RUN_FAILED ? (message.data as RunFailed) : undefined;
    const reason = held && (erase?.(held.reason) ?? ERASED_TEXT);
    if (item && message && reason !== held?.reason) {
      const data = { ...held, reason };
      if (!erasure.dryRun) await rewriteCommit(runtime, item, { events: [], sends: [{ ...message, data }] });
      const where = `${run.workflow}/${run.key} hold ${key}`;
      findings.set(where, { place: 'runs', where });
    }
    if (erase) continue;
    for (const found of await eraseIncidentsIn(deployment, erasure, { log, messages: [] }))
      findings.set(found.where, found);
  }
}
