import { projection } from 'baton-events';
import { Scanned } from './messages.ts';

/** A shelf is visible to the owner of its last parcel, by a field that has no index. */
export default projection({
  name: 'shelves',
  on: [Scanned],
  key: ({ data }) => data.place,
  initial: { scans: 0 },
  evolve: ({ scans }, { data }) => ({ scans: scans + 1, last: data.owner }),
  visible: ({ id }) => ({ last: id }),
  live: true,
});
