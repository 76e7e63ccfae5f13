import { processor } from 'baton-events';
import { Print } from './messages.ts';

/** Its reply is too large for a commit's item. */
export default processor({ on: [Print], handle: ({ data }) => Print.reply(data.note + '.'.repeat(120_000)) });
