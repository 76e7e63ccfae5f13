import { projection } from 'baton-events';
import { Scanned } from './messages.ts';

export default projection({
  name: 'audit',
  on: [Scanned],
  initial: { scans: 0 },
  evolve: ({ scans }) => ({ scans: scans + 1 }),
  visible: () => true,
});
