import { processor } from 'baton-events';
import { Tip, Tipped } from './messages.ts';

export default processor({
  on: [Tip],
  emits: [Tipped],
  handle: ({ data, caller }) => Tipped({ id: `${caller.id}-${data.note}`, customer: caller.id }),
});
