import { projection } from 'baton-events';
import { MemberJoined, WelcomeSent } from './messages.ts';

export default projection({
  name: 'members',
  description: 'Each member, by address',
  on: [MemberJoined, WelcomeSent],
  initial: { email: '', name: '', welcomed: false },
  evolve: (member, { type, data }) =>
    type === 'MemberJoined' ? { ...member, ...data } : { ...member, welcomed: true },
  indexes: [{ by: ['email'] }],
  visible: (caller) => ({ email: caller.id }),
  live: true,
});
