import { workflow } from 'baton-events';
import { Buy, Listed, Withdrawn } from './messages.ts';

export default workflow({
  name: 'sale',
  on: Listed,
  steps: (flow) =>
    flow.waitFor('bought', Buy, { seconds: 86_400 }).waitFor('gone', Withdrawn, { seconds: 1 }),
});
