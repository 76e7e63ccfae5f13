import { processor } from 'baton-events';
import { Closed, Opened } from './messages.ts';

export default processor({
  on: [Opened, Closed],
  handle: ({ type }, { log }) => log.info(type),
});
