import { processor } from 'baton-events';
import { Opened } from './messages.ts';

export default processor({
  on: [Opened],
  handle: ({ type }, { log }) => log.info(type),
});
