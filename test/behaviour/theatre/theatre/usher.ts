import { fixed, processor } from 'baton-events';
import holders from './holders.ts';
import { Answered, Waved } from './messages.ts';

export default processor({
  on: [Waved],
  emits: [Answered],
  reads: { holders },
  retry: fixed({ attempts: 3, seconds: 86_400 }),
  async handle({ data }, { holders }) {
    const holder = await holders.get(data.seat.replace(/-.*/, ''));
    if (holder?.email === 'erased') return Answered(data);
    throw new Error(`${holder?.email} does not wave back to ${data.email}`);
  },
});
