import { isRecord } from '../../core/contracts/basic-checks.ts';

export { counted, logName } from '../../client/wording.ts';

const UNITS = [
  [86_400_000, 'd'],
  [3_600_000, 'h'],
  [60_000, 'min'],
  [1000, 's'],
] as const;

export function duration(ms: number): string {
  const [size, unit] = UNITS.find(([least]) => ms >= least) ?? [1, 'ms'];
  const amount = ms / size;
  return `${amount < 10 ? Number(amount.toFixed(1)) : Math.round(amount)} ${unit}`;
}

export function relativeTime(time: number, now: number): string {
  const distance = Math.abs(now - time);
  if (distance < 5000) return 'just now';
  const span = duration(distance).replace(/\.\d/, '');
  return time < now ? `${span} ago` : `in ${span}`;
}

export function pretty(value: unknown): string {
  return JSON.stringify(value, null, 2) ?? '';
}

/** A value on one line, for a cell of a table. */
export function oneLine(value: unknown): string {
  const fields = isRecord(value) ? Object.entries(value).slice(0, 20) : undefined;
  const text = fields?.map(([name, field]) => `${name}: ${JSON.stringify(field)}`).join(', ');
  return (text ?? JSON.stringify(value) ?? '').slice(0, 200);
}

/** A part's name without its domain, and without the underscore that Baton's own subscribers start with. */
export function partName(id: string): string {
  return id.slice(id.indexOf('.') + 1).replace(/^_/, '');
}
