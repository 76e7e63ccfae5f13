// A text can come to quote a value after the value has been erased, because its handler had read it before. So a job notes
// each value before it erases it, looks for all of them in every round, and deletes the notes when it ends.

import { distinct } from '../ports/distinct.ts';
import type { ItemKey, Ports } from '../ports/ports.ts';
import type { StateOrRow } from '../runtime/runtime.ts';
import { write } from '../store/items.ts';
import type { LogId } from '../store/keys.ts';
import { jsonBytes } from '../store/page.ts';
import { putRecord, valuesIn } from '../store/records.ts';
import { formsOf } from './quoted-text.ts';
import { newQuotes, type Quotes } from './quotes.ts';
import {
  type Note,
  notesPartition,
  type ReadNote,
  type ReplyNote,
  readHash,
  readNoteKey,
  readNotesOf,
  replyNoteKey,
  VALUES_NOTES,
  type ValuesNote,
  valueHash,
  valuesNoteKey,
} from './stored.ts';

/** A job that has failed leaves its notes for the next erasure of the subject, but not for ever. */
const KEEP_SECONDS = 30 * 86_400;

/** A note never needs a blob, which would outlast it. */
const NOTE_BYTES = 200_000;

export interface Notes {
  /** Call it before the values are erased, so that a crash cannot lose them. */
  addValues(values: readonly string[], options?: Pick<ValuesNote, 'inTextOnly'>): Promise<void>;
  /**
   * The same for values that must not be stored even for a while. Only their whole quotes are then found. With `from`,
   * they are noted for `quotesFrom` instead.
   */
  addHashes(values: readonly string[], from?: LogId): Promise<void>;
  /** Has the job search the replies that were made from this state or row, for these values or else for all. */
  addRead(from: StateOrRow, values?: readonly string[]): Promise<void>;
  /** Has the job erase the quotes from this inbox log's reply, and from its copies. */
  addReply(log: LogId): Promise<void>;
  /** Has `quotes` read the notes again, because another job of the subject may have added some. */
  refresh(): void;
  /** Finds the values that have been noted so far. Undefined if there are none. */
  quotes(): Promise<Quotes | undefined>;
  /** Finds only the values that the states and rows with these `readHash`es have held. */
  quotesFrom(hashes: readonly string[]): Promise<Quotes | undefined>;
}

/** For a pass that only checks or lists the subject's data. */
export const NO_NOTES: Notes = {
  addValues: async () => {},
  addHashes: async () => {},
  addRead: async () => {},
  addReply: async () => {},
  refresh() {},
  quotes: async () => undefined,
  quotesFrom: async () => undefined,
};

export function notesOf(ports: Ports, job: string, subject: string): Notes {
  const quotes = newQuotes(subject);
  const written = new Set<string>();
  let reading: Promise<void> | undefined;
  const readNotes = new Map<string, Promise<ReadNote[]>>();
  const narrowed = new Map<string, Quotes>();

  async function read(): Promise<void> {
    for (const note of await valuesIn<ValuesNote>(ports, notesPartition(subject), VALUES_NOTES))
      quotes.add(note);
  }

  async function allQuotes(): Promise<Quotes | undefined> {
    reading ??= read();
    await reading;
    return quotes.isEmpty() ? undefined : quotes;
  }

  function notesOfRead(hash: string): Promise<ReadNote[]> {
    const notes =
      readNotes.get(hash) ?? valuesIn<ReadNote>(ports, notesPartition(subject), readNotesOf(hash));
    readNotes.set(hash, notes);
    return notes;
  }

  async function put(key: ItemKey, note: Note): Promise<void> {
    const expires = Math.floor(note.time / 1000) + KEEP_SECONDS;
    await write(ports, [await putRecord(ports, key, note, { expires })]);
  }

  return {
    async addValues(all, { inTextOnly } = {}) {
      for (const values of inParts(all.filter((value) => !written.has(value)))) {
        const note: ValuesNote = { job, time: ports.clock.now(), values, inTextOnly };
        await put(valuesNoteKey(subject, note), note);
        quotes.add(note);
        if (!inTextOnly) for (const value of values) written.add(value);
      }
    },
    async addHashes(values, from) {
      const forms = distinct(values.flatMap(formsOf));
      const lengths = distinct(forms.map(({ length }) => length));
      for (const hashes of inParts(forms.map(valueHash))) {
        const note: ValuesNote = { job, time: ports.clock.now(), values: [], hashes, lengths };
        const read: ReadNote | undefined = from && { ...note, hash: readHash(from) };
        await put(read ? readNoteKey(subject, read) : valuesNoteKey(subject, note), read ?? note);
        quotes.add(note);
      }
    },
    async addRead(from, all) {
      for (const values of all ? inParts(all) : [undefined]) {
        const note: ReadNote = { job, time: ports.clock.now(), hash: readHash(from), values };
        await put(readNoteKey(subject, note), note);
      }
    },
    addReply(log) {
      const note: ReplyNote = { job, time: ports.clock.now(), log };
      return put(replyNoteKey(subject, note), note);
    },
    refresh() {
      reading = undefined;
      readNotes.clear();
      narrowed.clear();
    },
    quotes: allQuotes,
    async quotesFrom(hashes) {
      const held: ReadNote[][] = [];
      for (const hash of distinct(hashes)) held.push(await notesOfRead(hash));
      const notes = held.flat();
      if (notes.length === 0) return undefined;
      if (notes.some(({ values }) => !values)) return allQuotes();
      const name = held.flatMap(([first]) => first?.hash ?? []).join();
      if (!narrowed.has(name)) {
        const some = newQuotes(subject);
        for (const { values = [], hashes, lengths } of notes) some.add({ values, hashes, lengths });
        narrowed.set(name, some);
      }
      return narrowed.get(name);
    },
  };
}

function inParts(values: readonly string[]): string[][] {
  const parts: string[][] = [];
  let bytes = Infinity;
  for (const value of new Set(values)) {
    if (bytes > NOTE_BYTES) {
      parts.push([]);
      bytes = 0;
    }
    parts.at(-1)?.push(value);
    bytes += jsonBytes(value) + 1;
  }
  return parts;
}
