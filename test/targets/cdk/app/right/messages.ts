import { domain } from 'baton-events';
import * as z from 'zod/mini';

export const Ponged = domain('right').event('Ponged', { stream: 'pong', data: z.object({}), shared: true });
