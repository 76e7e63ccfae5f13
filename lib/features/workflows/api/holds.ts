// A run's own incident belongs to a message that only stands for the hold. What a person does with that incident is
// really about the run.

import { type IncidentRecord, loadCursor } from '../../../core/delivery/index.ts';
import type { Aftermath } from '../../../core/incidents/index.ts';
import { type Runtime, subscriberOf } from '../../../core/runtime/index.ts';
import { BatonError } from '../../../model/errors.ts';
import { readRun } from '../runs/run.ts';
import { RUN_FAILED } from '../runs/stored.ts';
import { runOfInboxKey } from '../runs/stored-steps.ts';
import { inboxCursor } from '../steps/inbox.ts';

/** Throws for a run's own incident, because the run would never see the new data. */
export function assertEditable({ type }: IncidentRecord): void {
  if (type !== RUN_FAILED) return;
  const message =
    "data: a run's own incident has no data that could be corrected. Fix the workflow's code and retry, or cancel the run and then retry.";
  throw new BatonError('invalid-request', message);
}

/** The message passes with every retry, so this looks whether the run has got past the place where it was held. */
export async function aftermathOfHold(
  runtime: Runtime,
  { type, lane: { key } }: IncidentRecord,
): Promise<Aftermath | undefined> {
  const name = type === RUN_FAILED ? runOfInboxKey(key) : undefined;
  const run = name && (await readRun(runtime, name))?.value;
  const subscriber = run && subscriberOf(runtime.wiring, run.mediator);
  const letter = run?.trouble?.letter;
  if (!run || !subscriber || !letter || placeOf(letter) !== placeOf(key)) return undefined;
  const { progress } = await loadCursor(runtime, subscriber, inboxCursor(run.mediator, letter));
  const { incident } = progress.deliveryState;
  return incident ? { state: 'failed', incident } : { state: 'pending' };
}

/** A hold's key is that of the run's latest step, and a token. */
function placeOf(key: string): string {
  return key.slice(0, key.lastIndexOf('-'));
}
