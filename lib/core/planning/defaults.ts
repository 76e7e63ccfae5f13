import { isDeepStrictEqual } from 'node:util';
import type { App } from '../../model/app.ts';
import type { Schema } from '../../model/schema.ts';
import { isZod } from '../contracts/zod.ts';
import { type Fallback, fallbacksOf } from '../contracts/zod-defaults.ts';

/** Long enough for a default that reads the clock to change. */
const PAUSE_MS = 2;

/**
 * Data is stored as it was sent, and a schema's defaults are applied each time that it is read. A random id or the
 * present time would therefore differ between the message's key, each of its handlers, and each retry and rebuild.
 */
export function defaultProblems({ messages }: App): string[] {
  const defaults = messages.flatMap(({ type, file }) => [
    ...defaultsOf(type.schema, `${file}: ${type.type}.data`),
    ...defaultsOf(type.kind === 'command' ? type.result : undefined, `${file}: ${type.type}.result`),
  ]);
  if (defaults.length === 0) return [];
  const first = defaults.map(defaultIn);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
  return defaults
    .filter((one, index) => !isDeepStrictEqual(defaultIn(one), first[index]))
    .map(
      ({ path }) =>
        `${path} has a default that changes, so each read of one message would give another value. Make the field optional and let the sender fill it in, or use the message's own \`id\` or \`time\`.`,
    );
}

function defaultsOf(schema: Schema | undefined, root: string): Fallback[] {
  if (!schema || !isZod(schema)) return [];
  return fallbacksOf(schema).map(({ path, def }) => ({ path: root + path, def }));
}

function defaultIn({ def }: Fallback): unknown {
  try {
    return 'defaultValue' in def ? def.defaultValue : undefined;
  } catch {
    // A default may throw in order to refuse the data.
    return undefined;
  }
}
