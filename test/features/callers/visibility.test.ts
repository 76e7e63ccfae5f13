import { projection } from 'baton-events';
import { expect, it } from 'vitest';
import { canSee } from '../../../lib/features/callers/index.ts';

it.each([
  [true, {}, true],
  [true, undefined, false],
  [{ owner: 'ada' }, { owner: 'ada' }, true],
  [{ owner: '7' }, { owner: 7 }, true],
  [{ owner: 'ada' }, { owner: ['ada'] }, false],
  [{ owner: 'ada', shop: 1 }, { owner: 'ada', shop: 2 }, false],
  [{ tenant: undefined }, {}, false],
  [{ tenant: undefined, owner: 'ada' }, { owner: 'ada', tenant: 'undefined' }, false],
  [{ tenant: null }, { tenant: null }, false],
  [{ tenant: '' }, { tenant: '' }, false],
  [{}, {}, false],
  [Promise.resolve(true), {}, false],
  ['clerk', {}, false],
  [undefined, {}, false],
])('when `visible` gives %o, whether the row %o is seen is %s', (rule, row, expected) => {
  const view = projection({ name: 'v', on: [], initial: {}, evolve: (value) => value, visible: () => rule });
  expect(canSee({ report() {} }, view, { id: 'ada' }, row)).toBe(expected);
});
