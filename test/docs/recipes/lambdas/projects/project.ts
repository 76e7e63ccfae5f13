// lambdas/projects/project.ts
import { aggregate, domain } from 'baton-events';
import * as z from 'zod/mini';

const projects = domain('projects');
const data = z.object({ tenant: z.string().check(z.regex(/^[\w-]+$/)), name: z.string() });
const key = ({ tenant, name }: z.output<typeof data>) => `${tenant}:${name}`;

export const StartProject = projects.command('StartProject', {
  key,
  data,
  refusals: ['name-taken'],
  allow: (caller, { tenant }) => tenant === caller.tenant,
});
export const ProjectStarted = projects.event('ProjectStarted', { stream: 'project', key, data });

export default aggregate({
  stream: 'project',
  on: [StartProject],
  events: [ProjectStarted],
  initial: { started: false },
  decide: ({ started }, { data }) => (started ? StartProject.refuse('name-taken') : ProjectStarted(data)),
  evolve: () => ({ started: true }),
});
