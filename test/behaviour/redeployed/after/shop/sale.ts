import { workflow } from 'baton-events';
import { Buy, Listed, Withdrawn } from './messages.ts';

export default workflow({
  name: 'sale',
  on: Listed,
  steps: (flow) =>
    flow.waitForAny('first', [Buy, Withdrawn], { seconds: 86_400 }).returns(({ first }) => first.type),
});
