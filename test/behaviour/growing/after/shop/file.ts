import { processor } from 'baton-events';
import { Sold } from './messages.ts';

export default processor({ on: [Sold], handle: (_sold, { log }) => log.info('Filed the sale') });
