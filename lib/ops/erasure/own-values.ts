// Two people can share a value, such as a town. It stays in a text of the other person's if their own messages have it.

import { isDeepStrictEqual } from 'node:util';
import { subjectDigest } from '../../core/contracts/index.ts';
import { valuesOf } from '../../core/erasure/index.ts';
import { commitOf, contentOf, type OutboxMessage } from '../../core/log/index.ts';
import { distinct, getOrCreate } from '../../core/ports/index.ts';
import { type LogId, partitions, recordOf, streams } from '../../core/store/index.ts';
import { partsOf, peopleIn, personalTypes } from './messages.ts';
import type { Pass } from './pass.ts';
import { type Place, placesPartition } from './stored.ts';

/** So that a step stays short. A value that only lies beyond these is taken for the subject's. */
const MOST = { commits: 500, logs: 20, ids: 50 };

export interface Others {
  /** The values that the log's latest messages have once the subject is erased. */
  readonly values: readonly string[];
  readonly hasSubject: boolean;
}

const read = new WeakMap<Pass, Map<string, Promise<Others>>>();

export function othersIn(pass: Pass, log: LogId): Promise<Others> {
  const known = getOrCreate(read, pass, () => new Map());
  return getOrCreate(known, partitions.log(log), () => readOthers(pass, log));
}

async function readOthers({ deployment: { runtime }, redact }: Pass, log: LogId): Promise<Others> {
  const { items } = await runtime.store.query(partitions.log(log), { reverse: true, limit: MOST.commits });
  const values = new Set<string>();
  let hasSubject = false;
  for (const item of items) {
    const { events, sends } = await contentOf(runtime, commitOf(log, item));
    for (const part of [...events, ...sends].flatMap(partsOf)) {
      hasSubject ||= redact.concerns(part);
      for (const value of valuesOf(redact.message(part).data)) values.add(value);
    }
  }
  return { values: [...values], hasSubject };
}

/**
 * The values of a command, of the other people in the log that it went to, and of the people whom it is about. `named` are
 * texts of its reply that may be the ids of further people.
 */
export async function ownValuesOf(
  pass: Pass,
  command: OutboxMessage,
  named: readonly string[] = [],
): Promise<string[]> {
  const ids = distinct(named).slice(0, MOST.ids).map(subjectDigest);
  const people = distinct([...peopleIn(personalTypes(pass.deployment.app), command), ...ids]);
  const logs = command.target.stream ? [command.target] : [];
  for (const person of people.filter((one) => one !== pass.erasure.digest))
    logs.push(...(await logsOf(pass, person)));
  const others = await Promise.all(logs.map((log) => othersIn(pass, log)));
  const { data, caller } = pass.redact.message(command);
  return distinct([...valuesOf([data, caller]), ...others.flatMap(({ values }) => values)]);
}

const listed = new WeakMap<Pass, Map<string, Promise<LogId[]>>>();

function logsOf(pass: Pass, person: string): Promise<LogId[]> {
  const { runtime } = pass.deployment;
  return getOrCreate(
    getOrCreate(listed, pass, () => new Map()),
    person,
    async () => {
      const { items } = await runtime.store.query(placesPartition(person), { limit: 5 * MOST.logs });
      const places = await Promise.all(
        items.map(async (item) => (await recordOf<Place>(runtime, item)).value),
      );
      return places.filter(({ stream }) => !streams.isInternal(stream)).slice(0, MOST.logs);
    },
  );
}

/** The texts and numbers that stand in the objects around a changed value, and the keys that lead to it. */
export function besideChanges(before: unknown, after: unknown): string[] {
  if (typeof before !== 'object' || before === null || isDeepStrictEqual(before, after)) return [];
  return Object.entries(before).flatMap(([name, value]) => {
    const other: unknown = Object(after)[name];
    if (typeof value !== 'object') return value === other && !Array.isArray(before) ? [String(value)] : [];
    if (isDeepStrictEqual(value, other)) return [];
    return [...(Array.isArray(before) ? [] : [name]), ...besideChanges(value, other)];
  });
}
