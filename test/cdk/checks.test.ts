import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineApp, domain, processor } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { lockOf, lockText } from '../../lib/schemas/lock.ts';
import { tempFolder } from '../support/run.ts';
import { batonIn, cdkApp } from './synth.ts';

function shop(id, open = true) {
  const Sold = domain('shop').event('Sold', { stream: 'sale', data: z.object({ id }), open });
  return defineApp({ 'shop/a.ts': { default: processor({ on: [Sold], handle() {} }) } });
}

it('refuses a schema that stored events would not fit', () => {
  const folder = tempFolder();
  writeFileSync(join(folder, 'schemas.lock.json'), lockText(lockOf(shop(z.string()))));
  expect(() => batonIn(cdkApp(), { folder, app: shop(z.number()) })).toThrow(
    'shop/a.ts: Sold would refuse stored events',
  );
});

it('refuses a subscription to an event that nothing emits', () => {
  expect(() => batonIn(cdkApp(), { app: shop(z.string(), false) })).toThrow('shop/a.ts: nothing emits Sold');
});
