import { byType, opened, upcast } from '../../core/contracts/index.ts';
import { worker } from '../../core/delivery/index.ts';
import { definitionOf, type HandlerFactory } from '../../core/runtime/index.ts';
import { defineApp } from '../../model/app.ts';
import type { Envelope, MessageType } from '../../model/messages.ts';
import type { Topic } from '../../model/topics/topic.ts';
import { copier, copyOf } from './copies.ts';
import { dataCheck } from './schema.ts';
import { logForKey } from './topic.ts';

/** Copies the app's events into a declared topic. A copy's claim makes it count once, however often this runs. */
export const create: HandlerFactory = (context) => {
  const { runtime, self, modules } = context;
  const { name = self.id, partitions, schema, where } = definitionOf<Topic>(context);
  const types = byType(defineApp(modules).messages.map(({ type }) => type));
  const check = dataCheck({ name, schema });
  const store = copier(runtime);
  const wanted = new WeakMap<Envelope, Envelope>();

  return worker(context, {
    kind: 'per-key',
    handle({ envelope }) {
      const type = types.get(envelope.type) as MessageType;
      if (where && !where(opened(type, envelope))) return {};
      const current = upcast(type, envelope);
      check(current.data, 'data');
      wanted.set(envelope, current);
      return {};
    },
    flush(deliveries) {
      const events = deliveries.flatMap(({ envelope }) => wanted.get(envelope) ?? []);
      return store(events.map((event) => copyOf(event, logForKey({ name, partitions }, event.key))));
    },
  });
};
