import { projection } from 'baton-events';
import { Scanned } from './messages.ts';

export default projection({
  name: 'parcels',
  on: [Scanned],
  initial: { owner: '', place: '' },
  evolve: (_, { data: { owner, place } }) => (place === 'lost' ? null : { owner, place }),
  indexes: [{ by: ['owner'] }],
  visible: ({ id, role }) => role === 'clerk' || (role !== 'banned' && { owner: id }),
  live: true,
});
