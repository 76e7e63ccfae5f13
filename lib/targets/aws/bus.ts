import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import type { Bus } from '../../core/ports/ports.ts';
import { inBatches, type Timing } from './batches.ts';
import { clientOptions, rethrow } from './calls.ts';
import { forRule, sourceOf } from './messages.ts';
import { nameOf, type Site } from './site.ts';

const PASSING_CODES = ['InternalFailure', 'InternalException', 'ThrottlingException'];

export function create(site: Site, timing: Timing): Bus {
  const client = new EventBridgeClient(clientOptions);
  return {
    publish(events) {
      const entries = events.map(({ domain, event, quiet, group, wake }) => ({
        EventBusName: nameOf(site, domain),
        Source: sourceOf(domain),
        DetailType: event.type,
        Detail: JSON.stringify({ ...event, baton: { quiet, group, wake: forRule(wake) } }),
      }));
      return inBatches(timing, entries, {
        name: 'PutEvents',
        maxEntries: 10,
        maxBytes: 1_000_000,
        bytesOf: ({ Source, DetailType, Detail }) =>
          Source.length + DetailType.length + Buffer.byteLength(Detail),
        async send(batch) {
          const { Entries = [] } = await client
            .send(new PutEventsCommand({ Entries: [...batch] }))
            .catch(rethrow);
          const wrong = Entries.find(({ ErrorCode }) => ErrorCode && !PASSING_CODES.includes(ErrorCode));
          if (wrong)
            throw new Error(`EventBridge refused an event (${wrong.ErrorCode}: ${wrong.ErrorMessage})`);
          return batch.filter((_, index) => Entries[index]?.ErrorCode);
        },
      });
    },
  };
}
