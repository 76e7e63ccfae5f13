import { workflow } from 'baton-events';
import { Claimed } from './messages.ts';

/** The later version of the app starts this on another type. */
export default workflow({
  name: 'desk',
  on: Claimed,
  steps: (flow) => flow.waitFor('again', Claimed, { seconds: 1, onTimeout: 'continue' }),
});
