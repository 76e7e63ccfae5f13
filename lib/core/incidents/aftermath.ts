import { loadCursor } from '../delivery/cursors/cursor.ts';
import type { IncidentRecord } from '../delivery/stored.ts';
import { hasPassed } from '../log/progress.ts';
import type { Failure } from '../ports/error-text.ts';
import type { Ports, Write } from '../ports/ports.ts';
import { subscriberOf } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { putRecord, readRecord } from '../store/records.ts';
import { historyKey } from './stored.ts';

/** What became of a message after its incident was retried. */
export type Aftermath =
  | { readonly state: 'pending' | 'passed' }
  | { readonly state: 'retrying'; readonly error: Failure }
  | { readonly state: 'failed'; readonly incident: string };

/** The writes that add a resolved incident to its message's history, unless no retry of that message can need it. */
export async function addToHistory(ports: Ports, incident: IncidentRecord): Promise<Write[]> {
  const key = historyKey(incident);
  const stored = await readRecord<string[]>(ports, key);
  if (!stored && incident.resolution?.action === 'discard') return [];
  const ids = [...(stored?.value ?? []), incident.id];
  return [await putRecord(ports, key, ids, { expect: stored?.revision ?? 0 })];
}

/** Undefined if the incident was not retried, or if its cursor is gone. */
export async function aftermathOf(
  runtime: Runtime,
  incident: IncidentRecord,
): Promise<Aftermath | undefined> {
  const { id, lane: cursor, position, resolution } = incident;
  if (!resolution || resolution.action === 'discard') return undefined;
  const subscriber = subscriberOf(runtime.wiring, cursor.subscriber);
  // The cursor is read first, so that an incident which is resolved between the two reads is found by one of them.
  const progress = subscriber && (await loadCursor(runtime, subscriber, cursor)).progress;
  const history = (await readRecord<string[]>(runtime, historyKey(incident)))?.value ?? [];
  const next = history[history.indexOf(id) + 1];
  if (next) return { state: 'failed', incident: next };
  if (!progress?.revision) return undefined;
  if (hasPassed(progress, position)) return { state: 'passed' };
  const { incident: open, error } = progress.deliveryState;
  if (open) return { state: 'failed', incident: open };
  return error ? { state: 'retrying', error } : { state: 'pending' };
}
