// Nothing of this domain has `allow` or `visible`, so all of it is open to services and closed to callers.
import { domain } from 'baton-events';
import * as z from 'zod/mini';

const office = domain('office');
const data = z.object({ id: z.string() });

export const Pay = office.command('Pay', { key: 'id', open: true, data });
export const Paid = office.event('Paid', { stream: 'wage', key: 'id', data });
