import { processor } from 'baton-events';
import { Mailed, Sold } from './messages.ts';

export default processor({
  on: [Sold],
  emits: [Mailed],
  handle({ data }, { log }) {
    log.info('Mailed the receipt');
    return Mailed(data);
  },
});
