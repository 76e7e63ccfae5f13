import { isDeepStrictEqual } from 'node:util';
import { keyIn, opened } from '../../core/contracts/index.ts';
import { oldVersionRuns, storedEvents } from '../../core/deploy/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { digest, readValue, updateRecord } from '../../core/store/index.ts';
import type { App } from '../../model/app.ts';
import type { Envelope, MessageType } from '../../model/messages.ts';
import { breakages, LOCK_FILE, type Locked, lockOf } from './lock.ts';
import { type Shape, type Shapes, schemasKey } from './stored.ts';

/** On AWS no search can prove that a type has no events, so the search only has to catch a mistaken `--force`. */
const SEARCHED_COMMITS = 2000;

/** The changes of schemas and keys that events in the store would not survive, each with its file and its remedy. */
export async function schemaProblems(deployment: Deployment): Promise<string[]> {
  const { runtime, app } = deployment;
  const stored = await readValue<Shapes>(runtime, schemasKey);
  if (!stored) return [];
  const deployed = new Map(Object.entries(stored));
  const current = new Map(Object.entries(shapesOf(app)));
  const found = app.messages.map(async ({ type, file }) => {
    const [before, after] = [deployed.get(type.type), current.get(type.type)];
    if (!before || !after || isDeepStrictEqual(before, after)) return [];
    // A move to another stream has a check of its own.
    const broken = breakages(before, { ...after, stream: before.stream });
    if (broken.length === 0) {
      const split = await keyProblem(deployment, type, before, after);
      return split ? [`${file}: ${type.type} ${split}`] : [];
    }
    const risk = await riskOf(deployment, type, before);
    return risk ? broken.map((text) => `${file}: ${type.type} ${text} ${risk}`) : [];
  });
  return (await Promise.all(found)).flat();
}

export async function recordSchemas({ runtime, app }: Deployment): Promise<void> {
  const events = shapesOf(app);
  await updateRecord<Shapes>(runtime, schemasKey, (stored) => {
    const next = { ...stored, ...events };
    return isDeepStrictEqual(stored, next) ? undefined : next;
  });
}

function shapesOf(app: App): Shapes {
  const keys = new Map(app.messages.map(({ type }) => [type.type, Object(type.options).key]));
  return Object.fromEntries(
    Object.entries(lockOf(app).events).map(([type, shape]) => [
      type,
      { ...shape, keyedBy: digest(String(keys.get(type))) },
    ]),
  );
}

/** Under another key, new events would start logs of their own, with no state and no order from the stored ones. */
async function keyProblem(
  { runtime }: Deployment,
  type: MessageType,
  before: Shape,
  after: Shape,
): Promise<string | undefined> {
  const isChanged = before.keyedBy !== undefined && before.keyedBy !== after.keyedBy;
  if (!isChanged || after.version !== before.version || !type.keyOf || type.remote) return undefined;
  const commits = oldVersionRuns(runtime) ? SEARCHED_COMMITS : Infinity;
  for await (const event of storedEvents(runtime, type, before.stream, commits)) {
    if (event.version === type.version && !event.erased && !keepsKey(type, event))
      return `has another \`key\`, so events like the one stored for key ${JSON.stringify(event.key)} would go to another log. Undo that or, if new logs are what you want, set \`version: ${type.version + 1}\` and add an upcaster.`;
  }
  return undefined;
}

function keepsKey(type: MessageType, event: Envelope): boolean {
  try {
    return keyIn(type, opened(type, event).data, 'data') === event.key;
  } catch {
    return false;
  }
}

/** Why a breaking change of this type cannot go through, or undefined if it can. */
async function riskOf(
  { runtime, neverStored = [] }: Deployment,
  type: MessageType,
  before: Locked,
): Promise<string | undefined> {
  const isLive = oldVersionRuns(runtime);
  const commits = isLive ? SEARCHED_COMMITS : Infinity;
  for await (const event of storedEvents(runtime, type, before.stream, commits)) {
    // A version that was never stored can still change, as long as the upcasters lead to its new shape.
    if (event.version >= before.version || !fits(type, event))
      return `One is stored for key ${JSON.stringify(event.key)}.`;
  }
  return isLive && !neverStored.includes(type.type)
    ? `If none was ever stored, run \`baton check --update --force\`, and deploy with that ${LOCK_FILE}.`
    : undefined;
}

function fits(type: MessageType, event: Envelope): boolean {
  try {
    opened(type, event);
    return true;
  } catch {
    return false;
  }
}
