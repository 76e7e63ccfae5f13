import { domain } from 'baton-events';
import * as z from 'zod/mini';

const post = domain('post');

const about = {
  key: 'id',
  data: z.object({ id: z.string(), person: z.string(), address: z.string(), note: z.string() }),
  personal: { subject: 'person', erase: (data) => ({ ...data, address: 'erased', note: '' }) },
  open: true,
} as const;

export const Print = post.command('Print', { ...about, result: z.string() });
export const Posted = post.event('Posted', { ...about, stream: 'letter' });
export const Claimed = post.event('Claimed', { ...about, stream: 'claim' });
export const Noted = post.event('Noted', { ...about, stream: 'note' });
export const BoxOpened = post.event('BoxOpened', { stream: 'box', data: z.object({}), open: true });
