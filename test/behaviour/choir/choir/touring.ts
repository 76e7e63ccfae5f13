import { workflow } from 'baton-events';
import { BookBed, TourPlanned } from './messages.ts';

export default workflow({
  name: 'touring',
  on: TourPlanned,
  steps: (flow) =>
    flow.each(
      'beds',
      BookBed,
      ({ input }) => input.singers.toSorted((a, b) => a.name.localeCompare(b.name)),
      {
        concurrency: 1,
      },
    ),
});
