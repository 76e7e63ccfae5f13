// Checked by `tsc`: each marked line must fail to compile.
import { domain, processor, service } from 'baton-events';
import * as z from 'zod/mini';

const shop = domain('shop');
const Opened = shop.event('Opened', {
  stream: 'door',
  key: 'id',
  data: z.object({ id: z.string(), width: z.number() }),
});
const Closed = shop.event('Closed', { stream: 'door', data: z.object({ by: z.string() }) });
const Lock = shop.command('Lock', { data: z.object({}), result: z.boolean(), refusals: ['open'] });
const bell = service('bell', { create: () => ({ ring: (times: number) => times }) });

processor({
  on: [Opened, Closed],
  emits: [Closed, Lock],
  uses: { bell },
  async handle({ type, data }, { bell }) {
    if (type === 'Opened') bell.ring(data.width);
    return [Closed({ by: 'wind' }), Lock({}, { onRefusal: Closed({ by: 'hand' }) })];
  },
});

shop.event('Numbered', { stream: 'door', key: 'width', data: Opened.schema });

// @ts-expect-error: a key is text or a number
shop.event('Wrong', { stream: 'door', key: 'ajar', data: z.object({ ajar: z.boolean() }) });

// @ts-expect-error: a field is missing
Closed({});

// @ts-expect-error: not in `emits`
processor({ on: [Opened], emits: [Lock], handle: () => Closed({ by: '' }) });

// @ts-expect-error: nor is the event for a refusal
processor({ on: [Opened], emits: [Lock], handle: () => Lock({}, { onRefusal: Closed({ by: '' }) }) });

// @ts-expect-error: not in `uses`
processor({ on: [Opened], handle: (_, { bell }) => void bell });

// @ts-expect-error: an event has no reply
processor({ on: [Opened], handle: () => Lock.reply(true) });

// @ts-expect-error: not one of its refusals
Lock.refuse('stuck', '');

// @ts-expect-error: not its result
Lock.reply('yes');
