import { processor } from 'baton-events';
import { BookBed } from './messages.ts';

export default processor({ on: [BookBed], handle() {} });
