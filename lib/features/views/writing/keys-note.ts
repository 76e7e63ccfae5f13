import type { KeysNote } from '../stored.ts';

export function keysIn(note: KeysNote | undefined, sequence: number): readonly string[] | undefined {
  return note?.find(([, sequences]) => sequences.includes(sequence))?.[0];
}

/** The note with these keys for one event, or without that event. Undefined if nothing is left in it. */
export function withKeys(
  note: KeysNote | undefined,
  sequence: number,
  keys: readonly string[] | undefined,
): KeysNote | undefined {
  const groups = (note ?? []).map(([own, all]): [readonly string[], number[]] => [
    own,
    all.filter((other) => other !== sequence),
  ]);
  const same = groups.find(([own]) => JSON.stringify(own) === JSON.stringify(keys));
  if (same) same[1].push(sequence);
  else if (keys) groups.push([keys, [sequence]]);
  const left = groups.filter(([, sequences]) => sequences.length > 0);
  return left.length > 0 ? left : undefined;
}
