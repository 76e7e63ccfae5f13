import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { messageOf } from '../core/ports/error-text.ts';
import { parseJson } from '../http/json.ts';
import { BatonError, isBatonError } from '../model/errors.ts';
import type { Terminal } from './terminal.ts';

/** The size of a value is limited, because a line or a multi-line document is held in memory whole. */
const VALUE_CHARACTERS = 64_000_000;

/** A file, or standard input for `-`. */
export interface Source {
  readonly name: string;
  /** The size in bytes. It is unknown for a pipe, which can be read only once. */
  readonly size?: number;
  open(): AsyncIterable<Uint8Array>;
}

export interface Located {
  readonly value: unknown;
  /** Where the value is in the source, such as `line 7`. */
  readonly place: string;
  /** About how many bytes of the source the value takes. */
  readonly bytes: number;
}

export async function sourceOf(file: string, { stdin }: Terminal): Promise<Source> {
  if (file === '-') return { name: 'standard input', open: () => stdin };
  const stats = await stat(file).catch((cause: NodeJS.ErrnoException) => {
    throw new BatonError('no-file', `${file}: ${cause.code === 'ENOENT' ? 'no such file' : cause.message}`);
  });
  if (stats.isDirectory()) throw new BatonError('no-file', `${file}: is a folder`);
  return { name: file, size: stats.isFile() ? stats.size : undefined, open: () => createReadStream(file) };
}

/** Reads an argument that is JSON, `@file`, or `-` for standard input. */
export async function dataOf(argument: string, terminal: Terminal): Promise<unknown> {
  if (argument !== '-' && !argument.startsWith('@')) return parsed(argument, 'The data');
  const source = await sourceOf(argument.replace(/^@/, ''), terminal);
  return parsed(await joined(linesIn(source), source), source.name);
}

/** Streams the values of JSON Lines. A single JSON document is accepted too, and an array yields its items. */
export async function* valuesIn(source: Source): AsyncGenerator<Located> {
  const lines = linesIn(source);
  let number = 0;
  let first = true;
  for await (const line of lines) {
    number++;
    if (line.trim() === '') continue;
    const opensDocument = first && /^\s*(\[|\{\s*$)/.test(line);
    const text = opensDocument ? `${line}\n${await joined(lines, source)}` : line;
    const value = parsed(text, opensDocument ? source.name : `${source.name}, line ${number}`);
    first = false;
    if (!opensDocument || !Array.isArray(value)) {
      yield { value, place: `line ${number}`, bytes: Buffer.byteLength(text) + 1 };
      continue;
    }
    for (const [index, item] of value.entries())
      yield { value: item, place: `item ${index + 1}`, bytes: Buffer.byteLength(JSON.stringify(item)) + 1 };
  }
}

function parsed(text: string, what: string): unknown {
  try {
    return parseJson(text.trim());
  } catch (error) {
    if (!isBatonError(error)) throw error;
    const { code, cause } = error;
    throw new BatonError(code, `${what} is not valid JSON: ${messageOf(cause)}`, { cause });
  }
}

async function joined(lines: AsyncIterable<string>, source: Source): Promise<string> {
  let text = '';
  for await (const line of lines) text = bounded(`${text}${line}\n`, source);
  return text;
}

function bounded(text: string, { name }: Source): string {
  if (text.length <= VALUE_CHARACTERS) return text;
  throw new BatonError(
    'value-too-large',
    `${name}: one JSON value is past the limit of 64 MB. Use JSON Lines.`,
  );
}

// `readline` is not used, because it also ends a line at U+2028, which JSON may hold inside a string.
async function* linesIn(source: Source): AsyncGenerator<string> {
  let open = '';
  let afterReturn = false;
  for await (const text of textIn(source)) {
    const [start = '', ...others] = text.slice(afterReturn && text[0] === '\n' ? 1 : 0).split(/\r\n?|\n/);
    afterReturn = text.endsWith('\r');
    open = bounded(open + start, source);
    for (const next of others) {
      yield open;
      open = next;
    }
  }
  yield open;
}

async function* textIn({ name, open }: Source): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const bytes of open()) yield decoder.decode(bytes, { stream: true });
    yield decoder.decode();
  } catch (cause) {
    if (!(cause instanceof TypeError)) throw cause;
    throw new BatonError('malformed-text', `${name} is not UTF-8. Save it as UTF-8.`, { cause });
  }
}
