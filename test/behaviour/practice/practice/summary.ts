import { BadEvent, processor } from 'baton-events';
import { Noted } from './messages.ts';

export default processor({
  on: [Noted],
  debounce: { seconds: 600 },
  handle({ data }, { earlier }) {
    throw new BadEvent(`Cannot sum up ${[earlier[0]?.data.note, data.note]}`);
  },
});
