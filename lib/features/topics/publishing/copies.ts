import type { Entry } from '../../../core/log/index.ts';
import { required } from '../../../core/ports/index.ts';
import { type Publication, publish, withoutRaceLimit } from '../../../core/publish/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import type { LogId } from '../../../core/store/index.ts';
import type { Envelope } from '../../../model/messages.ts';
import { copyClaim, topicOfStream } from '../stored.ts';

/** Copies an event to a topic's log. The copy gets a new sequence and time, and keeps everything else. */
export function copyOf(
  event: Omit<Envelope, 'sequence' | 'time'>,
  log: LogId,
  personal?: Pick<Entry, 'about' | 'erasedFor'>,
): Publication {
  const { id, type, version, data, source, correlationId, causationId, stream, key } = event;
  const entry: Entry = {
    id,
    type,
    version,
    data,
    source,
    hops: 0,
    correlationId: correlationId === id ? undefined : correlationId,
    causationId: causationId ?? undefined,
    origin: { stream, key },
    ...personal,
  };
  const topic = required(topicOfStream(log.stream), 'the topic of a log');
  return { claim: copyClaim(topic, id), copies: [{ log, entry }] };
}

/** Stores copies in order. The copies of one process share commits. */
export function copier(runtime: Runtime): (copies: readonly Publication[]) => Promise<void> {
  const patient = withoutRaceLimit(runtime);
  return async (copies) => void (await publish(patient, copies));
}
