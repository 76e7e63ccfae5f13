import { JOBS_FUNCTION } from '../store/keys.ts';
import type { Planner } from './parts.ts';

export const planJobs: Planner['parts'] = ({ modules, declared, messages }) => {
  const needed = new Set([...declared, ...messages].map(({ file }) => file));
  const files = Object.keys(modules).filter((file) => needed.has(file));
  const grants = { read: ['*'], write: ['*'], delete: ['*'], lookup: true, wake: ['*'] };
  const description = 'Runs long work in steps: reconciling, rebuilding, replaying and resolving in bulk';
  return [
    {
      functions: [
        {
          id: JOBS_FUNCTION,
          handler: 'compose/jobs-handler',
          needsWholeWiring: true,
          files,
          description,
          settings: { timeoutSeconds: 120 },
          grants,
        },
      ],
    },
  ];
};
