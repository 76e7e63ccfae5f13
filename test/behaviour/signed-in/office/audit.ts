import { workflow } from 'baton-events';
import * as z from 'zod/mini';
import { Paid } from './messages.ts';

export default workflow({
  name: 'audit',
  on: Paid,
  steps: (flow) => flow.ask('check', { title: 'Check a wage', answer: z.object({}), seconds: 3600 }),
});
