// lambdas/users/username.ts
import { aggregate, domain } from 'baton-events';
import * as z from 'zod/mini';

const users = domain('users');
const data = z.object({ name: z.string(), userId: z.string() });

export const ClaimName = users.command('ClaimName', {
  key: ({ name }) => name.normalize('NFKC').trim().toLowerCase(),
  data,
  refusals: ['taken'],
  open: true,
});

export const NameClaimed = users.event('NameClaimed', { stream: 'username', data });

export default aggregate({
  stream: 'username',
  on: [ClaimName],
  events: [NameClaimed],
  initial: { taken: false },
  decide: ({ taken }, { data }) =>
    taken ? ClaimName.refuse('taken', `${data.name} is taken`) : NameClaimed(data),
  evolve: () => ({ taken: true }),
});
