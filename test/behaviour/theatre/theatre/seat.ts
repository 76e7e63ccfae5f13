import { aggregate, fixed } from 'baton-events';
import { Ask, Reserve, Reserved, Swap } from './messages.ts';

export default aggregate({
  stream: 'seat',
  on: [Reserve, Ask, Swap],
  events: [Reserved],
  initial: { email: '', town: '' },
  retry: fixed({ attempts: 2, seconds: 86_400 }),
  decide(holder, { type, data }) {
    if (type === 'Ask') return Ask.reply({ holder: holder.email, towns: [holder.town, data.town] });
    if (type === 'Swap') throw new Error(`${holder.email} will not swap with ${data.email}`);
    return holder.email
      ? Reserve.refuse('taken', `${holder.email} came before ${data.email}`)
      : Reserved(data);
  },
  evolve: (_, { data: { email, town } }) => ({ email, town }),
});
