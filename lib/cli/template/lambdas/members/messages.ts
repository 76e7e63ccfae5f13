import { domain } from 'baton-events';
import * as z from 'zod/mini';

// zod's small build keeps cold starts short. It needs a locale to say what is wrong with a field.
z.config(z.locales.en());

export const members = domain('members');

const person = z.object({ email: z.email(), name: z.string().check(z.minLength(1)) });

export const Join = members.command('Join', {
  key: 'email',
  data: person,
  refusals: ['already-a-member'],
  open: true,
  allow: (caller, { email }) => email === caller.id,
});

export const MemberJoined = members.event('MemberJoined', { stream: 'member', key: 'email', data: person });

export const WelcomeSent = members.event('WelcomeSent', {
  stream: 'member',
  key: 'email',
  data: z.object({ email: z.email() }),
});
