import { processor } from 'baton-events';
import { Counted, Reserved } from './messages.ts';

export default processor({ on: [Reserved], emits: [Counted], handle: ({ data }) => Counted(data) });
