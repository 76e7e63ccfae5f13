import { fixed, processor, secret, service } from 'baton-events';
import { Booked, Due } from './messages.ts';

let connections = 0;

/** Its first connection in each process hangs. */
const line = service('line', { create: () => (connections++ ? {} : new Promise<object>(() => {})) });

const bank = service('bank', { uses: { token: secret('BANK_TOKEN') }, create: ({ token }) => ({ token }) });

export default processor({
  on: [Due],
  emits: [Booked],
  uses: { line, bank },
  lambda: { timeoutSeconds: 2 },
  retry: fixed({ attempts: 2, seconds: 10 }),
  async handle({ data }, { bank: { token }, attempt }) {
    if (token !== data.token)
      throw new TypeError('fetch failed', { cause: new Error('The token is refused') });
    return Booked({ token, attempt });
  },
});
