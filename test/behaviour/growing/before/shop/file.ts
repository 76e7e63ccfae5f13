import { processor } from 'baton-events';
import { Filed, Sold } from './messages.ts';

export default processor({
  on: [Sold],
  emits: [Filed],
  handle({ data }, { log }) {
    log.info('Filed the sale');
    return Filed(data);
  },
});
