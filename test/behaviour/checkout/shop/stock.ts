import { processor } from 'baton-events';
import { Reserve, Reserved } from './messages.ts';

export default processor({ on: [Reserve], emits: [Reserved], handle: ({ data }) => Reserved(data) });
