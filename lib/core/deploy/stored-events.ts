import type { Envelope, MessageType } from '../../model/messages.ts';
import { forwarderOf } from '../contracts/address.ts';
import { logsAfter } from '../log/catalogue.ts';
import { contentOf } from '../log/commit.ts';
import { eventEnvelope } from '../log/envelope.ts';
import { commitsFrom } from '../log/read.ts';
import { distinct } from '../ports/distinct.ts';
import { subscriberOf } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** The events of a type in its stream, and those that are delayed or on their way to it. It stops after `commits` commits. */
export async function* storedEvents(
  runtime: Runtime,
  { type, domain }: MessageType,
  stream: string,
  commits: number,
): AsyncGenerator<Envelope> {
  const senders = Object.keys(subscriberOf(runtime.wiring, forwarderOf(domain))?.homes ?? {});
  let read = 0;
  for (const searched of distinct([stream, ...senders])) {
    for await (const { log } of logsAfter(runtime, searched)) {
      for await (const commit of commitsFrom(runtime, log, undefined)) {
        if (++read > commits) return;
        const { events, sends } = await contentOf(runtime, commit);
        for (const [index, entry] of events.entries())
          if (entry.type === type) yield eventEnvelope(commit, entry, index);
        for (const send of sends)
          if (send.type === type) yield { ...eventEnvelope(commit, send, 0), ...send.target };
      }
    }
  }
}
