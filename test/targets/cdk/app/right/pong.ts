import { processor } from 'baton-events';
import { Pinged } from '../left/messages.ts';
import { Ponged } from './messages.ts';

export default processor({ on: [Pinged], emits: [Ponged], handle: () => Ponged({}) });
