import { BadEvent, projection } from 'baton-events';
import { Noted } from './messages.ts';

/** It fails on the second patient of a chair, and names the first. */
export default projection({
  name: 'handover',
  on: [Noted],
  initial: { email: '' },
  evolve({ email }, { data }) {
    if (email && email !== data.email) throw new BadEvent(`The chair is taken by ${email}`);
    return { email: data.email };
  },
});
