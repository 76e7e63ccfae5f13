import { readFile } from 'node:fs/promises';
import { route } from 'baton-events';
import { Joined } from './messages.ts';

export default route({
  path: '/join',
  emits: [Joined],
  async handle(request) {
    const terms = await readFile(`${import.meta.dirname}/terms.txt`, 'utf8');
    return { send: [Joined(JSON.parse(request.text()))], reply: { terms: terms.trim() } };
  },
});
