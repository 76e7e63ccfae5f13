import { processor } from 'baton-events';
import { Noted } from './messages.ts';

export default processor({
  on: [Noted],
  throttle: { runs: 1, seconds: 86_400, by: 'email' },
  concurrency: { limit: 1, by: ({ data }) => data.note },
  handle() {},
});
