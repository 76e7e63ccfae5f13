import { processor } from 'baton-events';
import { Paid, Pay } from './messages.ts';

export default processor({ on: [Pay], emits: [Paid], handle: ({ data }) => Paid(data) });
