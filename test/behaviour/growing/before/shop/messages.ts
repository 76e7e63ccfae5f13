import { domain } from 'baton-events';
import * as z from 'zod/mini';

const inSaleLog = { stream: 'sale', key: 'id', data: z.object({ id: z.string() }) } as const;

export const Sold = domain('shop').event('Sold', { ...inSaleLog, open: true });
export const Mailed = domain('shop').event('Mailed', { ...inSaleLog, open: true });
export const Filed = domain('shop').event('Filed', { ...inSaleLog, stream: 'file', open: true });
