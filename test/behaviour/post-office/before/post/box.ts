import { workflow } from 'baton-events';
import { BoxOpened, Noted } from './messages.ts';

/** A note finds its run by a field that an erasure changes. */
export default workflow({
  name: 'box',
  on: BoxOpened,
  steps: (flow) => flow.waitFor('noted', Noted, { key: ({ data }) => data.address, seconds: 864_000 }),
});
