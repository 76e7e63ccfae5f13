import { projection } from 'baton-events';
import { Paid } from './messages.ts';

export default projection({ name: 'wages', on: [Paid], initial: 0, evolve: (count) => count + 1 });
