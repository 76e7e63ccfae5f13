import { BadEvent, processor } from 'baton-events';
import { gateway, Invoiced } from './messages.ts';

export default processor({
  on: [Invoiced],
  uses: { gateway },
  handle({ type, data }, { gateway }) {
    if (data.amount < 0) throw new BadEvent(`Cannot bill ${Math.abs(data.amount)} below zero`);
    gateway.call(type, data);
  },
});
