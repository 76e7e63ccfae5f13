import { defineApp, domain } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { compareWithLock, lockOf, lockText, parseLock } from '../../../lib/ops/schemas/lock.ts';

const appWith = (data, options = {}, type = 'Noted') =>
  defineApp({
    'notes/messages.ts': { Noted: domain('notes').event(type, { stream: 'note', data, ...options }) },
  });
const saved = (app) => parseLock(Buffer.from(lockText(lockOf(app))));
const compare = (before, after) => compareWithLock(appWith(after), saved(appWith(before)));
const a = (field) => z.object({ a: field });
const tree = (leaf) => {
  const node = z.object({ leaf, children: z.array(z.lazy(() => node)) });
  return node;
};
const kind = (name, field) => z.object({ kind: z.literal(name), field });

it.each([
  ['an optional field', z.object({}), a(z.optional(z.string()))],
  ['a field with a default', z.object({}), a(z._default(z.int(), 1))],
  ['a dropped field', a(z.string()), z.object({})],
  ['a wider number', a(z.int()), a(z.number())],
  ['a lower bound that is eased', a(z.number().check(z.positive())), a(z.number().check(z.minimum(0)))],
  ['null', a(z.string()), a(z.nullable(z.string()))],
  ['one more value', a(z.enum(['x'])), a(z.enum(['x', 'y']))],
  ['values that become any text', a(z.enum(['x', 'y'])), a(z.string().check(z.minLength(1)))],
  ['one more kind', z.union([kind('x', z.int())]), z.union([kind('y', z.string()), kind('x', z.int())])],
  ['a wider recursive type', tree(z.int()), tree(z.number())],
])('lets through %s', (_, before, after) => {
  expect(compare(before, after)).toMatchObject({
    problems: [],
    changes: [expect.stringContaining('safely')],
  });
});

it.each([
  ['data.a: is now required', z.object({}), a(z.string())],
  ['data.a: is now required', a(z.optional(z.string())), a(z.string())],
  ['data.a: was string, and is now number', a(z.string()), a(z.number())],
  ['data.a: was number, and is now integer', a(z.number()), a(z.int())],
  ['data.a: was null', a(z.nullable(z.string())), a(z.string())],
  ['data.a: "y" is no longer allowed', a(z.enum(['x', 'y'])), a(z.enum(['x', 'z']))],
  ['data.a: its maxLength is now 5', a(z.string()), a(z.string().check(z.maxLength(5)))],
  ['its exclusiveMinimum is now 0', a(z.number().check(z.minimum(0))), a(z.number().check(z.positive()))],
  ['data.a: has a new or changed', a(z.string()), a(z.email())],
  ['data.a: is no longer allowed', a(z.string()), z.strictObject({})],
  ['data.a[].a: is now required', a(z.array(z.object({}))), a(z.array(a(z.int())))],
  ['data.*: was number', z.record(z.string(), z.number()), z.record(z.string(), z.string())],
  ['data[1]: was string', z.tuple([z.int(), z.string()]), z.tuple([z.int(), z.int()])],
  ['data.leaf: was number', tree(z.number()), tree(z.int())],
])('refuses: %s', (problem, before, after) => {
  expect(compare(before, after).problems[0]).toContain(problem);
});

it('takes any shape with a higher version, and no lost type, moved stream or lower version', () => {
  const first = appWith(a(z.string()));
  const second = appWith(a(z.int()), { version: 2, upcast: { 1: () => ({ a: 0 }) } });
  expect(compareWithLock(first, saved(first))).toEqual({
    problems: [],
    changes: [],
    breaksReaders: [],
    breaksRuns: [],
    unshared: [],
    unchecked: [],
    forced: [],
  });
  expect(compareWithLock(second, saved(first)).problems).toEqual([]);
  const problems = (app, old) => compareWithLock(app, saved(old)).problems.join();
  expect(problems(first, second)).toContain('notes/messages.ts: Noted goes back');
  expect(problems(appWith(a(z.string()), { stream: 'memo' }), first)).toContain('moves from stream note');
  expect(problems(appWith(a(z.string()), {}, 'Renamed'), first)).toContain('Noted is gone');
});

it('reads a lock as editors save it, and names the cause when it cannot', () => {
  const lock = lockOf(appWith(a(z.string())));
  expect(parseLock(Buffer.from(`\ufeff${lockText(lock).replaceAll('\n', '\r\n')}`))).toEqual(lock);
  expect(() => parseLock(Buffer.from(`<<<<<<< HEAD\n${lockText(lock)}`))).toThrow(
    /schemas.lock.json is not a lock/,
  );
  expect(() => parseLock(Buffer.from(`\ufeff${lockText(lock)}`, 'utf16le'))).toThrow(/UTF-8/);
  expect(() => parseLock(Buffer.from('{"format":2,"events":{}}'))).toThrow(/lock.format/);
});
