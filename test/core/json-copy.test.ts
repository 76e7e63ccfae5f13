import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { assertJson, storable } from '../../lib/core/contracts/storable.ts';
import { limits } from '../../lib/core/ports/limits.ts';

/** The text of a value, or the error, so that the order of fields counts too. */
function outcomeOf(work: () => unknown) {
  try {
    const value = work();
    return { value, text: JSON.stringify(value) };
  } catch ({ code, message }) {
    return { code, message };
  }
}

function expectSameAsThroughText(value: unknown) {
  const throughText = () => {
    assertJson(value, 'data');
    return JSON.parse(JSON.stringify(value));
  };
  expect(outcomeOf(() => storable(value, 'data'))).toStrictEqual(outcomeOf(throughText));
}

const nested = (depth: number) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
const cycle = { self: {} };
cycle.self = cycle;

class Tags extends Array {
  toJSON() {
    return this.join();
  }
}

describe('data that is copied without becoming text', () => {
  it('is kept or refused as if it had become text', () => {
    const anything = fc.anything({
      key: fc.constantFrom('a', '1', '0', '__proto__', 'toJSON', '\ud800'),
      stringUnit: 'binary',
      withBigInt: true,
      withBoxedValues: true,
      withDate: true,
      withMap: true,
      withNullPrototype: true,
      withSparseArray: true,
      withTypedArray: true,
    });
    const values = fc.oneof(anything, fc.jsonValue({ stringUnit: 'binary' }));
    const property = fc.property(values, (value) => expectSameAsThroughText({ value }));
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it.each([
    ['-0', [-0]],
    ['undefined', [{ a: undefined }]],
    ['undefined in a list', [undefined]],
    ['a lone surrogate', ['\udc00']],
    ['a field named __proto__', JSON.parse('{"__proto__":{"a":1}}')],
    ['a getter', Object.defineProperty({}, 'a', { get: () => 1, enumerable: true })],
    ['a cycle', cycle],
    ['the deepest nesting', nested(limits.nesting)],
    ['deeper nesting', nested(limits.nesting + 1)],
    ['a method toJSON', { toJSON: () => 1 }],
    ['a hidden method toJSON', Object.defineProperty({ secret: 1 }, 'toJSON', { value: () => ({}) })],
    ['a list with a method toJSON', { tags: Tags.from(['a', 'b']) }],
  ])('is so with %s', (_, value) => expectSameAsThroughText(value));

  it.each([
    ['control characters', '\0'],
    ['lone surrogates', '\ud800'],
    ['the longest numbers', -0.0000012345678901234567],
    ['empty objects', {}],
    ['empty names', { '': '' }],
  ])('of %s fits up to the last byte of the limit', (_, item) => {
    const count = Math.floor((limits.dataBytes - 4) / (JSON.stringify(item).length + 1));
    const items = Array(count).fill(item);
    const room = limits.dataBytes - JSON.stringify([...items, '']).length;

    expect(storable([...items, 'x'.repeat(room)], 'data')).toHaveLength(count + 1);
    expect(() => storable([...items, 'x'.repeat(room + 1)], 'data')).toThrow('past the limit');
  });
});
