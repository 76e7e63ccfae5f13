import { expect, it } from 'vitest';
import { decodeText, parseJson } from '../../lib/http/json.ts';

it.each(['N', ' N', '[N]', '[0,N]', '{"a":N}', '{"a":\n\tN}'])('finds an inexact number in %j', (form) => {
  for (const number of ['9007199254740993', '-9007199254740993', '0.1234567890123456789', '1.5e-400'])
    expect(parseJson(form.replace('N', number))).toEqual(JSON.parse(form.replace('N', '1e999')));
});

it('decodes a body by itself, whatever the one before it held', () => {
  expect(() => decodeText(Uint8Array.of(0xe2, 0x82))).toThrow('not UTF-8');
  expect(decodeText(Buffer.from('\ufeff€'))).toBe('€');
  expect(decodeText(Buffer.from('\ufeff€'))).toBe('€');
});
