import stringify from 'safe-stable-stringify';
import { type App, declaredOfKind } from '../../model/app.ts';
import type { Schema } from '../../model/schema.ts';
import { everyStep } from '../../model/workflows/steps.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import { isZod } from '../contracts/zod.ts';
import { type Fallback, fallbacksOf } from '../contracts/zod-defaults.ts';

/** A default of `Date.now` itself holds the real clock, which moves in this time. */
const PAUSE_MS = 2;

/** Over a year, and no whole number of any unit of time, so that every part of a date changes. */
const LATER_MS = 400 * 86_400_000 + 3_661_001;

/** A random default with few values may give the same one several times. */
const SAMPLES = 30;

/**
 * Data is stored as it was sent, and a schema's defaults are applied each time that it is read. A random id or the
 * present time would therefore differ between the message's key, each of its handlers, and each retry and rebuild.
 */
export function defaultProblems(app: App): string[] {
  const ofMessages = app.messages.flatMap(({ type, file }) => [
    ...defaultsOf(type.schema, `${file}: ${type.type}.data`),
    ...defaultsOf(type.kind === 'command' ? type.result : undefined, `${file}: ${type.type}.result`),
  ]);
  const ofRuns = declaredOfKind<Workflow>(app, 'workflow').flatMap(
    ({ definition: { name, start, input, versions }, file }) => [
      ...defaultsOf(start ? undefined : input, `${file}: ${name}.input`),
      ...everyStep(versions[0].blocks).flatMap((step) =>
        step.kind === 'ask' ? defaultsOf(step.answer, `${file}: ${name}.${step.name}.answer`) : [],
      ),
    ],
  );
  const defaults = [...ofMessages, ...ofRuns];
  if (defaults.length === 0) return [];
  const first = defaults.map(defaultIn);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
  const later = withLaterClock(() => Array.from({ length: SAMPLES }, () => defaults.map(defaultIn)));
  return defaults
    .filter((_, index) => later.some((sample) => sample[index] !== first[index]))
    .map(
      ({ path }) =>
        `${path} has a default that changes, so each read of one message would give another value. Make the field optional and let the sender fill it in, or use the message's own \`id\` or \`time\`.`,
    );
}

/** With the real clock, a default of today's date would pass, and one in seconds would fail only now and then. */
function withLaterClock<T>(read: () => T): T {
  const RealDate = Date;
  const now = (): number => RealDate.now() + LATER_MS;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, given) => Reflect.construct(target, given.length > 0 ? given : [now()]),
    get: (target, name) => (name === 'now' ? now : Reflect.get(target, name)),
  });
  try {
    return read();
  } finally {
    globalThis.Date = RealDate;
  }
}

function defaultsOf(schema: Schema | undefined, root: string): Fallback[] {
  if (!schema || !isZod(schema)) return [];
  return fallbacksOf(schema).map(({ path, def }) => ({ path: root + path, def }));
}

function defaultIn({ def }: Fallback): string | undefined {
  try {
    return 'defaultValue' in def ? stringify(def.defaultValue) : undefined;
  } catch {
    // A default may throw in order to refuse the data.
    return undefined;
  }
}
