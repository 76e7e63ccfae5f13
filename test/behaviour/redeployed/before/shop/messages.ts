import { domain } from 'baton-events';
import * as z from 'zod/mini';

const shop = domain('shop');
const about = { key: 'id', data: z.object({ id: z.string() }), open: true } as const;

export const Opened = shop.event('Opened', { ...about, stream: 'case' });
export const Closed = shop.event('Closed', { ...about, stream: 'case' });
export const Filed = shop.event('Filed', { ...about, stream: 'file' });
export const Listed = shop.event('Listed', { ...about, stream: 'lot' });
export const Withdrawn = shop.event('Withdrawn', { ...about, stream: 'lot' });
export const Archive = shop.command('Archive', about);
export const Buy = shop.command('Buy', about);
