import { type Delivery, type IncidentRecord, subscriberName } from '../../core/delivery/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';

/** What discarding a message leads to, in words for a person, where no workflow waits for it. */
export function effectOfDiscard(
  { wiring }: Runtime,
  { lane: cursor }: IncidentRecord,
  { entry }: Delivery,
): string {
  const name = subscriberName(cursor.subscriber);
  const view = wiring.subscribers[cursor.subscriber]?.view;
  if (entry.kind === 'command') {
    const refusal = entry.awaited ? 'Its caller gets the refusal "discarded".' : 'Its sender is not told.';
    return `${name} never carries out ${entry.type}. ${refusal}`;
  }
  if (entry.kind === 'event') return `${entry.type} never reaches its log, so no subscriber gets it.`;
  if (view) return `The view ${view} leaves out this ${entry.type} for good, also when it is rebuilt.`;
  return `${name} skips this ${entry.type} for good, and goes on with what is held. The event stays in its log.`;
}
