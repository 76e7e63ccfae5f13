import { InvalidArgumentError, Option } from 'commander';
import { timeIn } from '../core/contracts/time.ts';

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    const range = max === Number.MAX_SAFE_INTEGER ? `from ${min}` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`It must be a whole number ${range}.`);
  };
}

export const DEFAULT_PORT = 4700;

export const appOption = (): Option => new Option('--app <folder>', "the app's folder").default('lambdas');

export const jsonOption = (): Option => new Option('--json', 'print JSON, one value a line');

export const yesOption = (): Option => new Option('-y, --yes', 'do not ask for confirmation');

export const portOption = (port: number): Option =>
  new Option('--port <number>', 'the port on 127.0.0.1, or 0 for any that is free')
    .argParser(wholeNumber(0, 65_535))
    .default(port);

/** Formats the examples at the end of a command's help. */
export function examples(...lines: readonly string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}

export const limitOption = (): Option =>
  new Option('--limit <number>', 'how many to list').argParser(wholeNumber(1)).default(100);

const UNIT_SECONDS: Readonly<Record<string, number>> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** Parses a time with its zone, or a span before now, and returns the time as ISO 8601 in UTC. */
export function timeOf(text: string): string {
  const [, count, unit = ''] = /^(\d{1,5})([smhd])$/.exec(text) ?? [];
  const unitSeconds = UNIT_SECONDS[unit];
  if (unitSeconds) return new Date(Date.now() - Number(count) * unitSeconds * 1000).toISOString();
  const time = /^\S+T\S+$/.test(text) ? timeIn(text) : Number.NaN;
  if (!Number.isNaN(time)) return new Date(time).toISOString();
  throw new InvalidArgumentError(
    'It must be a time with its zone (2030-01-31T09:00:00Z) or a span (15m, 2h, 7d).',
  );
}
