// lambdas/projects/auth.ts
import { auth } from 'baton-events';

declare module 'baton-events' {
  interface Caller {
    readonly tenant?: string;
  }
}

export default auth({
  issuer: 'https://login.projects.example',
  audience: 'projects',
  caller: ({ sub, org_id }) => ({ id: sub, tenant: typeof org_id === 'string' ? org_id : undefined }),
});
