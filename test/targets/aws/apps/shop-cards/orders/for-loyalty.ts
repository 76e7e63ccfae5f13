import { share } from 'baton-events';
import { CardCharged, OrderNoted } from './messages.ts';

export default share({ events: [OrderNoted, CardCharged], with: ['loyalty'] });
