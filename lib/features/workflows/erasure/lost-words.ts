// A function may have cut a first name out of a quote, or changed its case. Where the function cannot be asked, such a
// text is recognised by the words that the run's data has lost.

import { ERASED_TEXT, leavesOf } from '../../../core/erasure/index.ts';
import type { Item } from '../../../core/ports/index.ts';
import { stepRecordOf } from '../runs/run.ts';
import { dataIn, hasChanged, isRunData, type Part, type RunDraft } from './draft.ts';

const WORD = /[\p{L}\p{M}\p{N}]{3,}/gu;

const PLAIN_WORD = /^\p{Ll}+\p{P}*$/u;

/** In words. */
const LONGEST_NAME = 3;

/** The end of an email address, such as `.org`, which says nothing about its owner. */
const TOP_LEVEL_DOMAIN = /(?<=@\S{1,250})\.\p{L}+(?![\p{L}.])/gu;

/** The text without the words that the erasure has taken out of the `family` so far, unless its `own` run still has them. */
export function withoutLostWords(text: string, own: RunDraft, family: readonly RunDraft[]): string {
  const words = new Set(wordsIn(text));
  const lost = new Set(
    family
      .flatMap((draft) => [...draft.parts.values()].filter((part) => isRunData(part) && hasChanged(part)))
      .flatMap(({ item, stored }) => tellingWordsIn(textsIn(item, stored)))
      .filter((word) => words.has(word)),
  );
  if (lost.size === 0) return text;
  // The copy of a called run's result may not be erased yet.
  const isCopy = ({ item }: Part): boolean =>
    item.sk.startsWith('step#') && stepRecordOf(item).kind === 'call';
  for (const { item, value, body } of [...own.parts.values()].filter(
    (part) => isRunData(part) && !isCopy(part),
  ))
    for (const word of wordsIn(textsIn({ ...item, body }, value))) lost.delete(word);
  lost.delete(wordsIn(ERASED_TEXT)[0] ?? '');
  return text.replace(WORD, (word) => (lost.has(word.toLowerCase()) ? ERASED_TEXT : word));
}

/** A called run's failure is left out, because it is not the source of a quote but a copy. */
export function textsIn(item: Item, value: unknown): unknown {
  const record = item.sk.startsWith('step#') ? stepRecordOf(item) : undefined;
  return [dataIn(value), record?.kind === 'call' ? undefined : record?.refusal?.detail];
}

/** A longer text is prose, whose words in lower case say nothing about a person. */
function tellingWordsIn(data: unknown): string[] {
  return leavesOf(data).flatMap((one) => {
    const parts = typeof one === 'string' ? one.trim().split(/\s+/) : [];
    return wordsIn(parts.length > LONGEST_NAME ? parts.filter((part) => !PLAIN_WORD.test(part)) : parts);
  });
}

function wordsIn(data: unknown): string[] {
  return leavesOf(data).flatMap((one) =>
    typeof one === 'string' ? (one.replace(TOP_LEVEL_DOMAIN, '').toLowerCase().match(WORD) ?? []) : [],
  );
}
