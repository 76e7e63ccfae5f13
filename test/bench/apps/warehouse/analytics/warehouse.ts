// The manual's recipe, which also tells the stand-in where it is, so that a test can kill it there.
import warehouse from '../../../../docs/recipes/lambdas/analytics/warehouse.ts';
import { callOutside } from '../../limited/common/outside.ts';

const watched: typeof warehouse = {
  ...warehouse,
  async write(events, context) {
    await callOutside({ moment: 'before', size: events.length });
    await warehouse.write(events, context);
    await callOutside({ moment: 'after', size: events.length });
  },
};

export default watched;
