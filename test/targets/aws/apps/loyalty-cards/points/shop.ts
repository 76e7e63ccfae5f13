import { remote } from 'baton-events';
import { CardCharged, OrderNoted } from '../../shop/orders/messages.ts';

export default remote({ app: 'shop', events: [OrderNoted, CardCharged] });
