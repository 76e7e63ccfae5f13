import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineApp, domain, processor } from 'baton-events';
import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { lockOf, lockText } from '../../../lib/ops/schemas/lock.ts';
import { platformSpecs } from '../../../lib/targets/cdk/functions/specs.ts';
import { tempFolder } from '../../support/run.ts';
import { batonIn, cdkApp } from './synth.ts';

vi.mock('../../../lib/targets/cdk/functions/specs.ts', { spy: true });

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

it('tells the deploy function alone which shapes were forced into the lock', () => {
  const [app, folder] = [shop(z.string()), tempFolder()];
  const forcedIn = (lock) => {
    writeFileSync(join(folder, 'schemas.lock.json'), lockText(lock));
    const specs = vi.mocked(platformSpecs).mockClear();
    batonIn(cdkApp(), { folder, app });
    const told = Object.entries(specs.mock.results[0].value).filter(([, { data }]) => data?.neverStored);
    return Object.fromEntries(told.map(([name, { data }]) => [name, data.neverStored]));
  };
  expect(forcedIn(lockOf(app))).toEqual({ deploy: [] });
  expect(forcedIn({ ...lockOf(app), forced: true })).toEqual({ deploy: ['Sold'] });
  expect(forcedIn({ ...lockOf(shop(z.literal('a'))), forced: true })).toEqual({ deploy: [] });
});

it('refuses a subscription to an event that nothing emits', () => {
  expect(() => batonIn(cdkApp(), { app: shop(z.string(), false) })).toThrow('shop/a.ts: nothing emits Sold');
});
