import { readHead } from '../log/read.ts';
import type { HandlerFactory } from '../runtime/runtime.ts';
import { partitions } from '../store/keys.ts';
import { outboxMessageOf } from './cursors/cursor.ts';
import { logDraft } from './saving/log-draft.ts';
import { worker } from './workers/worker.ts';

/** Appends the events that were sent to a domain's logs from other logs, or for later. */
export const create: HandlerFactory = (context) =>
  worker(context, {
    kind: 'batch',
    targetOf: ({ envelope }) => partitions.log(envelope),
    async open({ envelope: { stream, key } }) {
      const { waits = {} } = context.runtime.wiring;
      const log = { stream, key };
      const draft = logDraft(context.runtime, log, await readHead(context.runtime, log));
      return {
        ...draft,
        apply({ entry, envelope: { version, data, time } }) {
          // The sender may have been deployed before a workflow waited for this type.
          const waitedFor = Object.hasOwn(waits, entry.type) ? waits[entry.type] : entry.waitedFor;
          // A deadline must not count the time that the event waited for the forwarder.
          const sentAt = waitedFor && (entry.sentAt ?? Date.parse(time));
          draft.add(
            [
              {
                ...outboxMessageOf(entry),
                version,
                data,
                waitedFor,
                sentAt,
                clockBehind: undefined,
                notBefore: undefined,
              },
            ],
            entry.notBefore,
          );
        },
      };
    },
  });
