import { loadCursor } from '../delivery/cursor.ts';
import type { IncidentRecord } from '../delivery/incident.ts';
import type { Failure } from '../ports/error-text.ts';
import type { ItemKey, Ports, Write } from '../ports/ports.ts';
import { subscriberOf } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { digest, partitions } from '../store/keys.ts';
import { putRecord, readRecord } from '../store/records.ts';

/** What became of a message after its incident was retried. */
export type Aftermath =
  | { readonly state: 'pending' | 'passed' }
  | { readonly state: 'retrying'; readonly error: Failure }
  | { readonly state: 'failed'; readonly incident: string };

/** Holds the ids of one message's resolved incidents, in order. */
function historyKey({ lane: { subscriber, stream, key, branch = '' }, position }: IncidentRecord): ItemKey {
  return { pk: partitions.incidents(subscriber), sk: `${digest(stream, key, branch, position)}~history` };
}

/** The writes that add a resolved incident to its message's history, where an earlier or a later one can need it. */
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
  if (progress.position >= position) return { state: 'passed' };
  const { incident: open, error } = progress.deliveryState;
  if (open) return { state: 'failed', incident: open };
  return error ? { state: 'retrying', error } : { state: 'pending' };
}
