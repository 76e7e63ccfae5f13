import { topic } from 'baton-events';
import { Referred } from './messages.ts';

export default topic({ name: 'feed', on: [Referred] });
