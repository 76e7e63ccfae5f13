import type { Readable, Writable } from 'node:stream';
import picocolors from 'picocolors';
import { BatonError, isBatonError } from '../model/errors.ts';
import { printable, printableLines } from './text.ts';

export interface Streams {
  readonly stdin: Readable & { readonly isTTY?: boolean };
  readonly stdout: Writable & { readonly isTTY?: boolean };
  readonly stderr: Writable & { readonly isTTY?: boolean };
}

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** A part of a line. Styles are data instead of escape codes, so that text from an event cannot style the terminal. */
export type Span = string | readonly [Style, string];

/** Results go to standard output, and everything else to standard error. */
export interface Terminal extends Streams {
  print(...spans: readonly Span[]): void;
  table(head: readonly string[], rows: readonly (readonly (string | number)[])[]): void;
  /** With `--json`, prints the value as one line. Otherwise it prints the description, or calls it if it is a function. */
  result(value: unknown, description: string | readonly string[] | (() => void)): void;
  note(text: string): void;
  fail(error: unknown): void;
  /** Throws unless `--yes` was given or a person agrees. */
  confirm(question: string, options: { readonly yes?: boolean }): Promise<void>;
}

export function terminalOn({ stdin, stdout, stderr }: Streams, json = false): Terminal {
  const colors = picocolors.createColors(picocolors.isColorSupported && stdout.isTTY === true);
  const styled = (span: Span): string =>
    typeof span === 'string' ? printable(span) : colors[span[0]](printable(span[1]));
  const print = (...spans: readonly Span[]): void => void stdout.write(`${spans.map(styled).join('')}\n`);
  const note = (text: string): void => void stderr.write(`${printableLines(text)}\n`);
  return {
    stdin,
    stdout,
    stderr,
    print,
    note,
    table(head, rows) {
      const [titles = '', ...lines] = aligned([head, ...rows]);
      print(['dim', titles]);
      for (const line of lines) print(line);
    },
    result(value, description) {
      if (json) print(JSON.stringify(value));
      else if (typeof description === 'function') description();
      else for (const line of [description].flat()) print(line);
    },
    fail(error) {
      const { code, detail } = problemOf(error);
      note(json ? JSON.stringify({ code, detail }) : `error: ${detail}`);
    },
    async confirm(message, { yes }) {
      if (yes) return;
      if (!stdin.isTTY) throw new BatonError('usage', `${message} Add --yes to confirm.`);
      const { default: ask } = await import('@inquirer/confirm');
      const question = { message: printable(message), default: false };
      const agreed = await ask(question, { input: stdin, output: stderr }).catch(() => false);
      if (!agreed) throw new BatonError('usage', 'Not confirmed, so nothing was done.');
    },
  };
}

/** Baton's errors and system errors are shown by their message. Any other error is a bug, so its stack is shown. */
export function problemOf(error: unknown): { code: string; detail: string } {
  const { code = 'internal', syscall, message, stack } = error as NodeJS.ErrnoException;
  return { code, detail: isBatonError(error) || syscall ? message : (stack ?? String(error)) };
}

function aligned(rows: readonly (readonly (string | number)[])[]): string[] {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell))));
  const widths: number[] = [];
  for (const row of cells)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
