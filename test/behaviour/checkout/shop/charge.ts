import { processor } from 'baton-events';
import { Charged, Reserved } from './messages.ts';

export default processor({ on: [Reserved], emits: [Charged], handle: ({ data }) => Charged(data) });
