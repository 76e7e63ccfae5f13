// An erasure can take an item out of a list, or give the list another order. A function that pairs such a list with an
// earlier step's results, or picks from it by the loop's round, would then get other items than it was meant to.

import type { RunData } from '../../../model/workflows/steps.ts';
import { keyIn } from '../runs/names.ts';
import type { Run } from '../runs/stored.ts';
import type { RunUpdate } from '../runs/update.ts';
import { assertNoPlaceholder } from './placeholders.ts';

/** Marks a message from whose list a step has picked an item that it would no longer get. */
export const PICKED = 'picked';

/** By the name under which functions get them: the keys in `notes` of the values that no longer fit their lists. */
export function shiftedIn(run: Run, notes: Run['placeholders']): Map<string, string> {
  const named: (readonly [string, number | undefined])[] = [
    ...Object.entries(run.results),
    ...Object.values(run.previous ?? {}).flatMap((some) =>
      Object.values(some).map((one) => ['previous', one] as const),
    ),
    ['round', undefined],
    ['previous', undefined],
  ];
  const keys = named.map(([name, number]) => [name, keyIn(run, 'order', number).sk] as const);
  const messages = Object.entries({ ...run.results, input: 0 });
  const picked = messages.map(([name, number]) => [name, keyIn(run, PICKED, number).sk] as const);
  return new Map([...keys, ...picked].filter(([, sk]) => notes?.[sk]));
}

/** The same data, which calls `onPaired` once a function has read one of the `shifted` values and any other, or a `PICKED` one. */
export function watchingPairs(
  data: RunData,
  shifted: ReadonlyMap<string, string>,
  onPaired: (name: string, sk: string) => void,
): RunData {
  if (shifted.size === 0) return data;
  const read = new Set<string>();
  function watched(name: string): PropertyDescriptor {
    function get(): unknown {
      if (name !== 'key') read.add(name);
      for (const [one, sk] of shifted)
        if (read.has(one) && (read.size > 1 || sk.startsWith(PICKED))) onPaired(one, sk);
      return data[name];
    }
    return { get, enumerable: true, configurable: true };
  }

  return Object.defineProperties(
    {},
    Object.fromEntries(Object.keys(data).map((name) => [name, watched(name)])),
  );
}

/** The same data, which stops the update before a function can pair the wrong items. */
export function guardedPairs(update: RunUpdate, data: RunData): RunData {
  const { run, placeholdersRead } = update;
  if (!run.placeholders || !placeholdersRead) return data;
  return watchingPairs(data, shiftedIn(run, run.placeholders), (name, sk) => {
    const [what, how] = sk.startsWith(PICKED)
      ? [
          `a list in \`${name}\`, so that an earlier step would now pick another item`,
          'unless a later step picks by index',
        ]
      : [`a list, whose indexes no longer fit \`${name}\``, 'unless the step pairs the two by index'];
    assertNoPlaceholder(update, { ...keyIn(run, 'order'), sk }, what, how);
  });
}
