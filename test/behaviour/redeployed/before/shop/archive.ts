import { processor } from 'baton-events';
import { Archive } from './messages.ts';

export default processor({ on: [Archive], handle() {} });
