import { opened, synchronous, upcastToStore } from '../../../core/contracts/index.ts';
import { worker } from '../../../core/delivery/index.ts';
import { required } from '../../../core/ports/index.ts';
import { definitionOf, type HandlerFactory } from '../../../core/runtime/index.ts';
import { defineApp, messageTypesOf } from '../../../model/app.ts';
import type { Envelope } from '../../../model/messages.ts';
import type { Topic } from '../../../model/topics/topic.ts';
import { dataCheck } from '../schemas/data-check.ts';
import { logForKey } from '../stored.ts';
import { copier, copyOf } from './copies.ts';

/**
 * Copies the app's events into a declared topic. Each copy has a claim, so it is stored once however often this runs.
 */
export const create: HandlerFactory = (context) => {
  const { runtime, self, modules } = context;
  const { name = self.id, partitions, schema, where } = definitionOf<Topic>(context);
  const types = messageTypesOf(defineApp(modules));
  const check = dataCheck({ name, schema });
  const store = copier(runtime);
  const wanted = new WeakMap<Envelope, Envelope>();

  return worker(context, {
    kind: 'per-key',
    handle({ envelope }) {
      const type = required(types.get(envelope.type), 'the type of an event');
      // Opening an event of another app holds its key if this app does not know its version yet.
      if (type.remote && envelope.version > type.version) opened(type, envelope);
      if (where && !synchronous(where(opened(type, envelope)), '`where` cannot be async')) return {};
      const current = upcastToStore(type, envelope);
      check(current.data, 'data');
      wanted.set(envelope, current);
      return {};
    },
    flush(deliveries) {
      const copies = deliveries.flatMap(({ envelope, entry: { about, erasedFor } }) => {
        const event = wanted.get(envelope);
        if (!event) return [];
        // An event that is older than its type's `personal` has no `about`. Any value gets its copy indexed.
        const personal = types.get(event.type)?.personal && { about: about ?? 'older', erasedFor };
        return copyOf(event, logForKey({ name, partitions }, event.key), personal);
      });
      return store(copies);
    },
  });
};
