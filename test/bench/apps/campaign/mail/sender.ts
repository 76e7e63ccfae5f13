import { processor } from 'baton-events';
import { Recall, Send } from './messages.ts';

/** With this, 100,000 results take 16 of the 20 MB that a step may collect. */
const RECEIPT_LENGTH = 150;

export default processor({
  on: [Send, Recall],
  handle: ({ data }) => Send.reply({ receipt: data.to.padEnd(RECEIPT_LENGTH, '.') }),
});
