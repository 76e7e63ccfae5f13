import { findMessageType } from '../../model/app.ts';
import { BatonError } from '../../model/errors.ts';
import type { MessageType } from '../../model/messages.ts';
import { validate } from '../contracts/validate.ts';
import { checkedReplacement, correct } from '../delivery/cursors/corrections.ts';
import { type Cursor, loadCursor } from '../delivery/cursors/cursor.ts';
import { putIncident } from '../delivery/failures/incident.ts';
import { save } from '../delivery/saving/save.ts';
import type { IncidentRecord, Resolution } from '../delivery/stored.ts';
import type { DeliveryState } from '../log/progress.ts';
import { subscriberOf } from '../runtime/registry.ts';
import type { Deployment, Runtime } from '../runtime/runtime.ts';
import { CONFLICT, retryOnConflict, tryWrite } from '../store/conflicts.ts';
import { addToHistory } from './aftermath.ts';
import { deliveryOfIncident, REMOVED, readIncident } from './list.ts';

export interface Decision {
  readonly action: 'retry' | 'discard';
  /** With `retry`: what the handler gets in place of the event's data. */
  readonly data?: unknown;
  readonly reason?: string;
  readonly by: string;
  readonly job?: string;
}

/** Null means that no data was given, unless the type's schema accepts null. */
function isEdit(type: MessageType | undefined, data: unknown): boolean {
  if (data !== null) return data !== undefined;
  try {
    return type !== undefined && !('issues' in validate(type.schema, null));
  } catch {
    return false;
  }
}

/**
 * Only an incident younger than `withinMs` can still be partway through its transaction, and `waitMs` is enough for
 * that to end.
 */
const COMMITTING = { withinMs: 900_000, waitMs: 1000 };

/**
 * DynamoDB commits a transaction item by item, so a new incident can be read before the progress that it parks. If that
 * cursor were taken for gone, it would stay parked with no open incident.
 */
async function cursorOf(
  runtime: Runtime,
  { id, lane, openedAt }: IncidentRecord,
): Promise<Cursor | undefined> {
  const subscriber = subscriberOf(runtime.wiring, lane.subscriber);
  if (!subscriber) return undefined;
  const cursor = await loadCursor(runtime, subscriber, lane);
  const mayBeCommitting =
    !runtime.settings.soleProcess && runtime.clock.now() - openedAt < COMMITTING.withinMs;
  if (cursor.progress.deliveryState.incident === id || !mayBeCommitting) return cursor;
  await runtime.clock.sleep(COMMITTING.waitMs);
  return loadCursor(runtime, subscriber, lane);
}

/** Resolves an incident, corrects its event and lets its cursor go on, in one write. */
export function resolveIncident(
  { runtime, app }: Pick<Deployment, 'runtime' | 'app'>,
  id: string,
  decision: Decision,
): Promise<Resolution> {
  const { data, reason, by, job } = decision;
  return retryOnConflict(async () => {
    const { value: incident, revision } = await readIncident(runtime, id);
    if (incident.resolution) {
      throw new BatonError('already-resolved', `This incident was resolved by ${incident.resolution.by}`, {
        status: 409,
      });
    }
    const time = new Date(runtime.clock.now()).toISOString();
    const type = findMessageType(app, incident.type);
    const action = decision.action === 'retry' && isEdit(type, data) ? 'edit' : decision.action;
    const resolution: Resolution = { action, by, reason, time, job };
    const resolved = { ...incident, resolution };
    const writes = [
      await putIncident(runtime, resolved, revision),
      ...(await addToHistory(runtime, resolved)),
    ];
    let deliveryState: DeliveryState = { state: 'more', resumed: true, corrected: true };
    if (action !== 'retry') {
      const { envelope } = await deliveryOfIncident(runtime, incident);
      if (action === 'edit' && envelope.source === REMOVED) {
        const message = 'data: the message of this incident has expired, so nothing can take its place';
        throw new BatonError('position-expired', message, { status: 410 });
      }
      const replacement = action === 'edit' ? checkedReplacement(type, envelope, data) : undefined;
      const fields = { position: incident.position, replacement, by, reason };
      const correction = await correct(runtime, incident.lane, fields);
      writes.push(correction.write);
      deliveryState = { ...deliveryState, ...correction.state };
    }
    const cursor = await cursorOf(runtime, incident);
    // The cursor may be gone, with its subscriber or its view's generation. Then there is nothing to resume.
    const stored =
      cursor?.progress.deliveryState.incident === id
        ? await save(runtime, cursor, { passed: 0, deliveryState, writes })
        : await tryWrite(runtime, writes);
    return stored ? resolution : CONFLICT;
  });
}
