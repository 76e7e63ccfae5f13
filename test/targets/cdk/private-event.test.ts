import { defineApp, processor } from 'baton-events';
import { expect, it } from 'vitest';
import { referenceApp } from '../../support/run.ts';
import { batonIn, cdkApp } from './synth.ts';

it("does not synthesize a subscription to another domain's private event", async () => {
  const { modules } = await referenceApp();
  const { ProfileCreated } = modules['customers/messages.ts'];
  const snoop = { default: processor({ on: [ProfileCreated], handle() {} }) };
  const app = defineApp({ ...modules, 'insurance/snoop.ts': snoop });
  expect(() => batonIn(cdkApp(), { app })).toThrow(
    'insurance/snoop.ts: ProfileCreated is private to customers',
  );
});
