import { processor } from 'baton-events';
import holders from './holders.ts';
import { Look } from './messages.ts';

export default processor({
  on: [Look],
  reads: { holders },
  handle: async ({ data }, { holders }) => Look.reply(`Next to ${(await holders.get(data.seat))?.email}`),
});
