import { workflow } from 'baton-events';
import { BoxOpened } from './messages.ts';

export default workflow({
  name: 'desk',
  on: BoxOpened,
  steps: (flow) => flow.waitFor('again', BoxOpened, { seconds: 1, onTimeout: 'continue' }),
});
