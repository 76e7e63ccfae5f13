import { route } from 'baton-events';
import tabs from './tab.ts';
import tips from './tips.ts';

export default route({
  method: 'GET',
  path: '/tabs/{tab}',
  reads: { tabs, tips },
  async handle({ params }, { tabs, tips }) {
    const [tab, tip] = await Promise.all([tabs.get(String(params.tab)), tips.get(String(params.tab))]);
    return { reply: { tab, tip } };
  },
});
