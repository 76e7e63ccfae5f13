import type { Ports } from '../../ports/ports.ts';
import type { SubscriberPlan } from '../../runtime/plan.ts';
import { type Registration, WHOLE_HISTORY } from '../../runtime/registry.ts';
import type { Deployment } from '../../runtime/runtime.ts';
import { write } from '../../store/items.ts';
import { digest } from '../../store/keys.ts';
import { putRecord, recordOf, recordsIn } from '../../store/records.ts';
import { MARKS, MARKS_START, type Mark, markKey, markResetKey } from '../stored-marks.ts';

export interface Marking {
  /** The activity index is complete from this time on. */
  readonly start: number;
  readonly basis: string;
  /** The stored mark, if it still holds. */
  readonly mark?: Mark;
}

/**
 * What is known of a subscriber's mark on a stream. It is undefined until a deploy has replaced every function of
 * 0.1.0.
 */
export async function readMarking(
  ports: Ports,
  { id, input, start, hearsQuiet, on }: SubscriberPlan,
  { since, branches }: Registration,
  stream: string,
): Promise<Marking | undefined> {
  const keys = [markKey(id, stream), MARKS_START, markResetKey(), markResetKey(id)];
  const [stored, begun, ...resets] = await ports.store.getMany(keys);
  if (!begun) return undefined;
  // A type that starts at its deploy brings no work in older logs.
  const historic = on.filter((type) => start === 'beginning' || since[type] === WHOLE_HISTORY);
  const tokens = [begun, ...resets].map((item) => item?.token);
  const basis = digest(JSON.stringify([tokens, input, hearsQuiet, historic, branches]));
  const mark = stored && (await recordOf<Mark>(ports, stored)).value;
  const holds = mark?.basis === basis && mark.from <= ports.clock.now();
  return { start: (await recordOf<number>(ports, begun)).value, basis, mark: holds ? mark : undefined };
}

/** Call it once every writer makes entries in the activity index. It ends all earlier marks. */
export async function startMarks(ports: Ports, time: number): Promise<void> {
  await write(ports, [await putRecord(ports, MARKS_START, time)]);
}

/** Makes all marks invalid, and stops new ones from being stored, until `startMarks` is called. */
export async function stopMarks(ports: Ports): Promise<void> {
  if (await ports.store.get(MARKS_START)) await write(ports, [{ delete: MARKS_START }]);
}

/**
 * Makes the next pass of this subscriber, or of every subscriber, read every log. The mark of a pass that is under way
 * will be invalid.
 */
export async function resetMarks(ports: Ports, subscriber?: string): Promise<void> {
  await write(ports, [await putRecord(ports, markResetKey(subscriber), undefined)]);
}

/** Runs work that gives cursors something to do in logs that the indexes do not list as recent. */
export async function behindMarks<T>(ports: Ports, work: () => Promise<T>, subscriber?: string): Promise<T> {
  // The first reset is for a crash during the work, and the second for a pass that runs beside it.
  await resetMarks(ports, subscriber);
  try {
    return await work();
  } finally {
    await resetMarks(ports, subscriber);
  }
}

/**
 * Resets the marks if one is in the future. The clock was then set back, and new commits would be listed before that
 * mark.
 */
export async function checkMarks({ runtime }: Deployment): Promise<void> {
  const records = await recordsIn<Partial<Mark> | undefined>(runtime, MARKS);
  if (records.some(({ value }) => (value?.from ?? 0) > runtime.clock.now())) await resetMarks(runtime);
}
