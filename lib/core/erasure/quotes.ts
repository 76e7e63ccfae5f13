// Takes the subject's values out of text and data that belong to somebody else, and leaves the rest.

import type { Refusal } from '../../model/messages.ts';
import type { Schema } from '../../model/schema.ts';
import { subjectDigest } from '../contracts/personal.ts';
import { distinct } from '../ports/distinct.ts';
import type { Failure } from '../ports/error-text.ts';
import { counterpartsOf, type Subject } from './counterparts.ts';
import { isMadeOf } from './own-words.ts';
import { withPlaceholders } from './placeholders.ts';
import { formsOf, SHORTEST, withoutTexts, wordsOfLength } from './quoted-text.ts';
import { ERASED_TEXT } from './rewrite.ts';
import { type Note, type ValuesNote, valueHash } from './stored.ts';

/**
 * `own` has the values of the person whose text it is. Those stay, even if the subject has them too. `without` is what
 * the same code gives without the subject's data. Where that has a value in the same place, it decides instead of `own`.
 */
export interface Quotes {
  fromText(text: string, own?: readonly string[]): string;
  /** Undefined if the error quotes nothing. */
  fromFailure(failure: Failure, own?: readonly string[]): Failure | undefined;
  /** Returns the very refusal that it was given if that quotes nothing. */
  fromRefusal<R extends Refusal>(refusal: R, own?: readonly string[], without?: Refusal): R;
  /** Returns the very data that it was given if that quotes nothing. */
  fromData(data: unknown, schema: Schema | undefined, own?: readonly string[], without?: unknown): unknown;
  /** The same for a reply with these `ownWords`. A value that is made of them stays. */
  except(ownWords: readonly string[] | undefined): Quotes;
}

/** It finds no value until it is given some. `subject` is a digest. */
export function newQuotes(
  subject: string,
): Quotes & { add(note: Omit<ValuesNote, keyof Note>): void; isEmpty(): boolean } {
  let isEmpty = true;
  const hashes = new Set<string>();
  const hashedLengths = new Set<number>();
  const findHashed = (text: string): string[] =>
    [...hashedLengths].flatMap((length) =>
      wordsOfLength(text, length).filter((word) => hashes.has(valueHash(word))),
    );
  const [inText, inData] = [newReplacer(findHashed), newReplacer(findHashed, { sparesCodes: true })];
  return {
    ...quotesBy(subject, inText, inData),
    add({ values, inTextOnly, hashes: hashed = [], lengths = [] }) {
      isEmpty = false;
      for (const hash of hashed) hashes.add(hash);
      for (const length of lengths) hashedLengths.add(length);
      for (const value of values) {
        inText.add(value);
        if (!inTextOnly) inData.add(value);
      }
    },
    isEmpty: () => isEmpty,
  };
}

function quotesBy(
  subject: string,
  inText: Replacer,
  inData: Replacer,
  ownWords?: ReadonlySet<string>,
): Quotes {
  const fromText: Replace = (text, own, counterpart) => inText.replace(text, own, counterpart, ownWords);
  const fromField: Replace = (text, own, counterpart) => inData.replace(text, own, counterpart, ownWords);
  return {
    except: (words) => quotesBy(subject, inText, inData, words && new Set(words)),
    fromText,
    fromRefusal(refusal, own, without) {
      if (refusal.detail === refusal.code) return refusal;
      const detail = fromText(
        refusal.detail,
        own,
        without?.code === refusal.code ? without.detail : undefined,
      );
      return detail === refusal.detail ? refusal : { ...refusal, detail };
    },
    fromFailure(failure, own) {
      const message = fromText(failure.message, own);
      const stack = failure.stack && fromText(failure.stack, own);
      return message === failure.message && stack === failure.stack
        ? undefined
        : { ...failure, message, stack };
    },
    fromData(data, schema, own, without) {
      function change(value: string | number, counterpart: unknown): string | number {
        const isText = typeof counterpart === 'string' || typeof counterpart === 'number';
        const left = fromField(String(value), own, isText ? String(counterpart) : undefined);
        if (typeof value === 'string') return left;
        // A number that only contains the subject's, such as in its decimals, is another number.
        return left === ERASED_TEXT ? left : value;
      }

      const person: Subject = {
        isId: (text) => subjectDigest(text) === subject,
        isIn: (text) => fromField(text) !== text,
        isAloneIn: (text) => fromField(text, own) !== text,
      };
      const isData = (key: string): boolean => fromField(key) === ERASED_TEXT;
      return withPlaceholders(data, schema, change, counterpartsOf(data, without, person), isData);
    },
  };
}

type Replace = (text: string, own?: readonly string[], counterpart?: string) => string;

interface Replacer {
  add(value: string): void;
  replace(
    text: string,
    own?: readonly string[],
    counterpart?: string,
    ownWords?: ReadonlySet<string>,
  ): string;
}

/** A subject may have many thousands of values, so a text is searched only for those whose start it contains. */
function newReplacer(findMore: (text: string) => string[], options?: { sparesCodes: boolean }): Replacer {
  const values = new Set<string>();
  const byStart = new Map<string, string[]>();
  function candidatesFor(text: string): string[] {
    if (text === ERASED_TEXT) return [];
    // An earlier erasure may have taken the start of a value.
    if (text.includes(ERASED_TEXT)) return [...byStart.values()].flat();
    const starts = Array.from({ length: text.length }, (_, at) => text.slice(at, at + SHORTEST.string));
    return distinct(starts).flatMap((start) => byStart.get(start) ?? []);
  }

  return {
    add(value) {
      for (const form of values.has(value) ? [] : formsOf(value)) {
        const start = form.slice(0, SHORTEST.string);
        const forms = byStart.get(start) ?? [];
        forms.push(form);
        byStart.set(start, forms);
      }
      values.add(value);
    },
    replace(text, own = [], counterpart, ownWords) {
      if (text === counterpart) return text;
      const found = [...candidatesFor(text), ...findMore(text)];
      const candidates = ownWords ? found.filter((one) => !isMadeOf(one, ownWords)) : found;
      if (counterpart !== undefined) return withoutTexts(text, candidates, { ...options, counterpart });
      const erased = withoutTexts(text, candidates, options);
      return erased === text || own.length === 0
        ? erased
        : withoutTexts(text, candidates, { ...options, kept: own.flatMap(formsOf) });
    },
  };
}
