// A handler's constant can equal a person's value, as when a depot is in their town. If the handler has not seen the words
// of that value, it cannot have quoted them.

import { distinct } from '../ports/distinct.ts';

const WORD = /[\p{L}\p{M}\p{N}]{3,}/gu;

/** An email address names one person wherever it comes from, and an escape hides the words of the value. */
const NEVER_OWN = /[@%\\]/;

/** The same text for every way to write its case, also for letters such as ß, whose capitals are other letters. */
export function folded(text: string): string {
  return text.toLowerCase().toUpperCase();
}

function wordsIn(text: string): string[] {
  return folded(text).match(WORD) ?? [];
}

/** The words of `said` that stand nowhere in `seen`, in any case. */
export function unseenWords(said: string, seen: string): string[] {
  const all = folded(seen);
  const parts = said.split(/\s+/).filter((part) => !NEVER_OWN.test(part));
  return distinct(parts.flatMap(wordsIn)).filter((word) => !all.includes(word));
}

/** Whether the text is made of these words alone. */
export function isMadeOf(text: string, words: ReadonlySet<string>): boolean {
  const own = wordsIn(text);
  return own.length > 0 && !NEVER_OWN.test(text) && own.every((word) => words.has(word));
}

/** Those of the words that the text still has. */
export function wordsLeftIn(text: string, words: readonly string[]): string[] {
  const left = new Set(wordsIn(text));
  return words.filter((word) => left.has(word));
}
