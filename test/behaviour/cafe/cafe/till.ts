import { route } from 'baton-events';
import { Charge, Declined, Tipped, Untipped } from './messages.ts';

interface Line {
  type: 'Tipped' | 'Untipped' | 'Charge';
  id?: string;
  delaySeconds?: number;
  tab: string;
  cents: number;
}

export default route({
  path: '/till',
  emits: [Charge, Declined, Tipped, Untipped],
  onIdConflict: 'keep-first',
  verify: () => true,
  handle: (request) => ({
    send: (request.json() as Line[]).map(({ type, id, delaySeconds, ...data }) => ({
      ...(type === 'Charge'
        ? Charge(data, { onRefusal: Declined(data) })
        : { Tipped, Untipped }[type](data, { delaySeconds })),
      id,
    })),
    reply: new Response('[accepted]'),
  }),
});
