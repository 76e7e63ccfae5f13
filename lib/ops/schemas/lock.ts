import { isDeepStrictEqual } from 'node:util';
import stringify from 'safe-stable-stringify';
import * as z from 'zod/mini';
import { jsonSchemaOf, parse } from '../../core/contracts/index.ts';
import { messageOf } from '../../core/ports/index.ts';
import type { App } from '../../model/app.ts';
import { BatonError } from '../../model/errors.ts';
import { narrowings } from './narrowing.ts';
import { compareRunShapes, runShapesOf } from './runs.ts';
import { compareShares, sharedEvent, sharesOf } from './shares.ts';

/** This file is kept in the app's folder, and is committed. */
export const LOCK_FILE = 'schemas.lock.json';

const lockSchema = z.object({
  format: z.literal(1),
  /** The lock was written with `--force`, which tells a deploy that no event of an earlier shape is stored. */
  forced: z.optional(z.literal(true)),
  events: z.record(
    z.string(),
    z.object({ stream: z.string(), version: z.int(), schema: z.record(z.string(), z.unknown()) }),
  ),
  shares: z.optional(z.record(z.string(), sharedEvent)),
  runs: z.optional(z.record(z.string(), z.record(z.string(), z.unknown()))),
});

/** The shape in which each event may have been stored. */
export type Lock = z.infer<typeof lockSchema>;

export interface LockReport {
  /** Changes that stored events would not survive, each with its file and its remedy. */
  readonly problems: readonly string[];
  /** Changes that the stored inputs and results of workflow runs would not survive. */
  readonly breaksRuns: readonly string[];
  /** Changes that other apps would not survive with the contracts that they have, each with its remedy. */
  readonly breaksReaders: readonly string[];
  /** Events that another app could read, and can no longer. */
  readonly unshared: readonly string[];
  /**
   * Safe changes that the lock does not have yet. Until the lock has a change, undoing the change would go unnoticed.
   */
  readonly changes: readonly string[];
  /** Events whose schema library gives no JSON Schema, so that only their stream and version are compared. */
  readonly unchecked: readonly string[];
  /** Events whose present shape was recorded with `--force`. */
  readonly forced: readonly string[];
}

export function lockOf(app: App): Lock {
  const shares = sharesOf(app);
  const runs = runShapesOf(app);
  const events = app.messages.flatMap(({ type }) =>
    type.kind === 'event'
      ? [[type.type, { stream: type.stream, version: type.version, schema: jsonSchemaOf(type.schema) }]]
      : [],
  );
  return {
    format: 1,
    events: JSON.parse(JSON.stringify(Object.fromEntries(events))),
    ...(Object.keys(shares).length > 0 && { shares }),
    ...(Object.keys(runs).length > 0 && { runs }),
  };
}

/** Sorted, so that the same app always gives the same file. */
export function lockText(lock: Lock): string {
  return `${stringify(lock, null, 2)}\n`;
}

export function parseLock(bytes: Uint8Array): Lock {
  try {
    return parse(lockSchema, JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes)), 'lock');
  } catch (cause) {
    const message = `${LOCK_FILE} is not a lock in UTF-8 JSON (${messageOf(cause)}). Restore it from version control.`;
    throw new BatonError('invalid-lock', message, { cause });
  }
}

export function compareWithLock(app: App, lock: Lock): LockReport {
  const locked = new Map(Object.entries(lock.events));
  const now = lockOf(app);
  const current = new Map(Object.entries(now.events));
  const problems = [...locked.keys()]
    .filter((type) => !current.has(type))
    .map((type) => `${type} is gone, and its stored events would be ignored. Keep declaring it.`);
  const changes: string[] = [];
  for (const [type, after] of current) {
    const before = locked.get(type);
    if (isDeepStrictEqual(before, after)) continue;
    const file = app.messages.find((message) => message.type.type === type)?.file;
    const broken = before ? breakages(before, after) : [];
    problems.push(...broken.map((text) => `${file}: ${type} ${text}`));
    if (broken.length === 0) changes.push(`${file}: ${type} ${before ? 'has changed safely' : 'is new'}`);
  }
  const unchecked = [...current].filter(([, { schema }]) => Object.keys(schema).length === 0);
  const forced = [...current].filter(
    ([type, shape]) => lock.forced && isDeepStrictEqual(locked.get(type), shape),
  );
  const shares = compareShares(lock, now);
  const runs = compareRunShapes(lock.runs, now.runs);
  return {
    problems,
    breaksRuns: runs.problems,
    ...shares,
    changes: [...changes, ...shares.changes, ...runs.changes],
    unchecked: unchecked.map(([type]) => type),
    forced: forced.map(([type]) => type),
  };
}

export type Locked = Lock['events'][string];

/** A higher version may have any shape, because the wiring check makes sure that it has upcasters. */
export function breakages(before: Locked, after: Locked): string[] {
  if (after.stream !== before.stream)
    return [
      `moves from stream ${before.stream} to ${after.stream}, where its stored events are not. Declare a new type.`,
    ];
  if (after.version < before.version)
    return [`goes back from version ${before.version} to ${after.version}.`];
  if (after.version > before.version) return [];
  const remedy = `Undo that, or set \`version: ${before.version + 1}\` and add \`upcast: { ${before.version}: … }\`.`;
  return narrowings(before.schema, after.schema, 'data').map(
    (text) => `would refuse stored events: ${text}. ${remedy}`,
  );
}
