import { processor } from 'baton-events';
import { Charge, Decline, gateway, HandOver, Order, Refund } from './messages.ts';

export default processor({
  on: [Order, Charge, Refund, HandOver, Decline],
  uses: { gateway },
  handle: ({ type, data }, { gateway }) => gateway.call(type, data),
});
