import type { Entry } from '../../core/log/index.ts';
import { type Claim, type Publication, publish } from '../../core/publish/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { digest, type LogId } from '../../core/store/index.ts';
import type { Envelope } from '../../model/messages.ts';
import { topicOfStream } from './topic.ts';

/** Makes an event that reaches a topic later count once there, and leads from its id to its place. */
export function copyClaim(topic: string, eventId: string): Claim {
  return { scope: 'copy', id: `${topic}#${digest(eventId)}`, fingerprint: '' };
}

/** The grant for the claims of a topic. The name may end in `*`. */
export function copyClaims(topic: string): string {
  return topic.endsWith('*') ? `id#copy#${topic}` : `id#copy#${topic}#*`;
}

/** An event for a topic's log, where it keeps all but its sequence and its time. */
export function copyOf(event: Omit<Envelope, 'sequence' | 'time'>, log: LogId): Publication {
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
  };
  return { claim: copyClaim(topicOfStream(log.stream) as string, id), copies: [{ log, entry }] };
}

/** Stores copies in order. Those of one process share commits, and a worker never gives up a race as a caller would. */
export function copier(runtime: Runtime): (copies: readonly Publication[]) => Promise<void> {
  const patient = { ...runtime, settings: { ...runtime.settings, publishRaces: Infinity } };
  return async (copies) => void (await publish(patient, copies));
}
