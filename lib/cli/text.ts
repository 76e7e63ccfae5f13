import { printable } from '../core/ports/printable.ts';

export { counted, logName } from '../client/wording.ts';
export { printable };

export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
