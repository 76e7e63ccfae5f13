import { type Entry, eventsAfter } from '../../../core/log/index.ts';
import type { Ports } from '../../../core/ports/index.ts';
import { type Registration, registrationKey } from '../../../core/runtime/index.ts';
import { readValue } from '../../../core/store/index.ts';
import { listenerOf } from '../runs/names.ts';
import type { EarlierRun, Run } from '../runs/stored.ts';

/** The events that started the runs of one key, by their ids, which are the runs' `causationId`. */
export type Starts = ReadonlyMap<string | undefined, Entry>;

/**
 * A run's input is stored without its type, and the workflow may have left the app or start on another type by now. So
 * this looks in every stream that the workflow has followed, beginning with the one that it starts on today.
 */
export async function readStarts(
  ports: Ports,
  run: Run,
  earlier: readonly EarlierRun[],
  likelyStream: string | undefined,
): Promise<Starts> {
  const ids = new Set([...(run.parent ? [] : [run]), ...earlier].map((one) => one.provenance.causationId));
  const starts = new Map<string | undefined, Entry>();
  async function lookIn(stream: string): Promise<void> {
    if (starts.size === ids.size) return;
    for await (const { entry, envelope } of eventsAfter(ports, { stream, key: run.key }, 0))
      if (ids.has(envelope.id) && starts.set(envelope.id, entry).size === ids.size) return;
  }

  if (likelyStream !== undefined) await lookIn(likelyStream);
  if (starts.size === ids.size) return starts;
  const listener = await readValue<Registration>(ports, registrationKey(listenerOf(run.mediator)));
  for (const stream of Object.keys(listener?.homes ?? {})) if (stream !== likelyStream) await lookIn(stream);
  return starts;
}
