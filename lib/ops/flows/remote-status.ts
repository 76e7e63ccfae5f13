import type { RemoteLag } from './types.ts';

/**
 * A link's status in one word, as the console and the command line show it. Only `behind` and `current` have a fresh
 * count.
 */
export function remoteStatusOf({ paused, failingSince, refused, answeredAt, pending }: RemoteLag): string {
  if (paused) return 'paused';
  if (failingSince) return 'unreachable';
  if (refused.length > 0) return 'refused';
  if (!answeredAt) return 'unconnected';
  return pending > 0 ? 'behind' : 'current';
}
