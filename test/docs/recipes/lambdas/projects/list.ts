// lambdas/projects/list.ts
import { projection } from 'baton-events';
import { ProjectStarted } from './project.ts';

export default projection({
  name: 'projects',
  on: [ProjectStarted],
  initial: { tenant: '', name: '' },
  evolve: (_project, { data }) => data,
  indexes: [{ by: ['tenant'], sort: 'name', as: 'text' }],
  visible: ({ tenant }) => tenant !== undefined && { tenant },
});
