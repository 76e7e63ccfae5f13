import { externalProjection, RetryLater } from 'baton-events';
import { Booked } from './messages.ts';

export default externalProjection({
  name: 'insurer',
  on: [Booked],
  batch: { size: 100, seconds: 600 },
  write(events) {
    throw new RetryLater(`Too many: ${events.map(({ data }) => data.email)}`, { seconds: 80_000 });
  },
});
