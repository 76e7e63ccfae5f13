import { printable } from '../core/ports/printable.ts';

export { printable };

export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** Names a message's log. A command that a processor or a workflow handles has a key, but no stream. */
export function logName({ stream, key }: { readonly stream?: string; readonly key: string }): string {
  return stream ? `${stream}/${key}` : key;
}

/** Formats a count with its noun, such as `1 event` or `2,000 events`. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}
