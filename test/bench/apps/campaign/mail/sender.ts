import { processor } from 'baton-events';
import { Recall, Send } from './messages.ts';

export default processor({
  on: [Send, Recall],
  handle: ({ data }) => Send.reply({ receipt: data.to.padEnd(data.receiptLength, '.') }),
});
