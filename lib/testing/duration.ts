import { sum } from '../core/ports/sum.ts';
import { BatonError } from '../model/errors.ts';

const UNIT_MS = { days: 86_400_000, hours: 3_600_000, minutes: 60_000, seconds: 1000 } as const;

/** A number of seconds, or units that add up, such as `{ days: 7, minutes: 1 }`. */
export type Duration = number | { readonly [Unit in keyof typeof UNIT_MS]?: number };

export function millisecondsOf(duration: Duration): number {
  const parts = Object.entries(typeof duration === 'number' ? { seconds: duration } : duration);
  const ms = sum(parts.map(([unit, count = 0]) => count * UNIT_MS[unit as keyof typeof UNIT_MS]));
  if (ms >= 0 && Number.isFinite(ms)) return ms;
  throw new BatonError(
    'invalid-duration',
    `${JSON.stringify(duration)} is no duration. Give seconds from 0, or any of ${Object.keys(UNIT_MS).join(', ')}.`,
  );
}
