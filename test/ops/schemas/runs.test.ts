import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineApp, domain, workflow } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { LOCK_FILE, lockOf, lockText } from '../../../lib/ops/schemas/lock.ts';
import { checkSchemas } from '../../../lib/ops/schemas/lock-file.ts';
import { tempFolder } from '../../support/run.ts';

const empty = z.object({});
const stricter = z.object({ fee: z.int() });

function shop({ sends = true, ...schemas } = {}) {
  const { result, input, answer } = { result: empty, input: empty, answer: empty, ...schemas };
  const Charge = domain('shop').command('Charge', { data: empty, result });
  const steps = (flow) =>
    (sends ? flow.send('charge', Charge, () => ({})) : flow).ask('check', {
      title: 'Fine?',
      answer,
      seconds: 60,
    });
  return defineApp({ 'shop/order.ts': { Charge, default: workflow({ name: 'order', input, steps }) } });
}

function check(lock, app) {
  const folder = tempFolder();
  writeFileSync(join(folder, LOCK_FILE), lockText(lock));
  return checkSchemas(folder, app);
}

it.each([
  ['Charge.result.fee: is now required', {}, { result: stricter }],
  ['Charge.result: was anything', { result: undefined }, { result: stricter }],
  ['order.input.fee: is now required', {}, { input: stricter }],
  ['order.check.answer.fee: is now required', {}, { answer: stricter }],
])('refuses what runs in flight would not fit: %s', (text, before, after) => {
  expect(() => check(lockOf(shop(before)), shop(after))).toThrow(text);
});

it('refuses a signal that runs have taken and would no longer fit, unless it has a new version', () => {
  function waiting(options) {
    const Retry = domain('shop').command('Retry', options);
    const steps = (flow) => flow.waitFor('retry', Retry, { seconds: 60 });
    return defineApp({ 'shop/order.ts': { default: workflow({ name: 'order', input: empty, steps }) } });
  }
  const lock = lockOf(waiting({ data: empty }));
  expect(() => check(lock, waiting({ data: stricter }))).toThrow('Retry.v1.fee: is now required');
  const upcast = { 1: () => ({ fee: 0 }) };
  expect(check(lock, waiting({ data: stricter, version: 2, upcast })).changes).toEqual(['Retry.v2 is new']);
});

it('records a safe change, and what a lock does not have yet', () => {
  const result = z.object({ fee: z.optional(z.int()) });
  expect(check(lockOf(shop()), shop()).changes).toEqual([]);
  expect(check(lockOf(shop()), shop({ result })).changes).toEqual(['Charge.result has changed safely']);
  expect(check({ format: 1, events: {} }, shop()).changes).toContain('Charge.result is new');
});

it('lets the result of a command change if no workflow sends it', () => {
  expect(check(lockOf(shop({ sends: false })), shop({ sends: false, result: stricter })).changes).toEqual([]);
});
