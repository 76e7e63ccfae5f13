import { ApiError } from '../client/transport.ts';
import { limits } from '../core/ports/limits.ts';
import { BatonError, isBatonError } from '../model/errors.ts';
import { type Located, type Source, valuesIn } from './input.ts';
import { progressBar } from './progress.ts';
import type { Terminal } from './terminal.ts';

export interface Upload {
  /** Throws for a value that cannot be sent. The error's message starts with `path`. */
  check(value: unknown, path: string): void;
  /** Called when every value has been checked. */
  checked?(): void;
  /** Whether a value should be in the same request as the one after it. */
  goesWithNext?(value: unknown): boolean;
  send(values: readonly unknown[]): Promise<void>;
}

/** Sends a source's values in order, a request at a time. A file is checked whole before any of it is sent. */
export async function upload(
  source: Source,
  terminal: Terminal,
  { check, checked, goesWithNext, send }: Upload,
): Promise<void> {
  const isFile = source.size !== undefined;
  const checkOne = ({ value, place }: Located): void => check(value, `${source.name}, ${place}`);
  if (isFile) {
    for await (const located of valuesIn(source)) checkOne(located);
    checked?.();
  }
  const bar = progressBar(terminal, 'bytes');
  let sent = 0;
  let last: string | undefined;
  try {
    for await (const batch of batchesOf(valuesIn(source), goesWithNext)) {
      if (!isFile) batch.forEach(checkOne);
      await send(batch.map(({ value }) => value)).catch((error) => {
        throw withDoubt(error, batch) ?? withSourcePlace(error, batch, source);
      });
      last = batch.at(-1)?.place;
      for (const { bytes } of batch) sent += bytes;
      bar.update(sent, source.size);
    }
    if (!isFile) checked?.();
  } catch (error) {
    if (last && error instanceof Error) error.message += `\nEverything up to ${last} is stored.`;
    throw error;
  } finally {
    bar.stop();
  }
}

async function* batchesOf(
  values: AsyncIterable<Located>,
  goesWithNext: Upload['goesWithNext'],
): AsyncGenerator<Located[]> {
  const batch: Located[] = [];
  let bytes = 0;
  for await (const located of values) {
    const isFull = (): boolean =>
      batch.length === limits.eventsPerRequest || bytes + located.bytes > limits.pageBytes;
    while (batch.length > 0 && isFull()) {
      const last = batch.findLastIndex(({ value }) => !goesWithNext?.(value));
      // Values that belong together are split only if they do not fit in one request.
      const ready = batch.splice(0, last === -1 ? batch.length : last + 1);
      for (const one of ready) bytes -= one.bytes;
      yield ready;
    }
    batch.push(located);
    bytes += located.bytes;
  }
  if (batch.length > 0) yield batch;
}

/** After a 5xx or a lost answer, someone who took the request for refused would send its events a second time. */
function withDoubt(error: unknown, batch: readonly Located[]): Error | undefined {
  if (!isBatonError(error) || (error.status < 500 && error.code !== 'unreachable')) return undefined;
  error.message += `\nThe part from ${batch[0]?.place} to ${batch.at(-1)?.place} may or may not be stored.`;
  return error;
}

/** Rewrites an error that names an entry of the request, so that it names the line of the user's file instead. */
function withSourcePlace(error: unknown, batch: readonly Located[], { name }: Source): unknown {
  if (!(error instanceof ApiError)) return error;
  const message = error.message.replace(
    /\bbody\[(\d+)\](\.|: )?/g,
    (_, index) => `${name}, ${batch[index]?.place}: `,
  );
  return new BatonError(error.code, message, { cause: error });
}
