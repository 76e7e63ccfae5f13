import assert from 'node:assert/strict';
import { expect, it } from 'vitest';
import { generate } from './generate.ts';
import { describeGenerated, runGenerated } from './run.ts';

const SEEDS = 30;

it('generated apps agree with the model under faults', async () => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { violation } = await runGenerated(seed);
    if (violation) assert.fail(`Seed ${seed}: ${violation.detail}\n${describeGenerated(seed)}`);
  }
});

it('a seed gives the same app and the same run again', async () => {
  expect(generate(7)).toEqual(generate(7));
  expect(generate(7)).not.toEqual(generate(8));
  expect(await runGenerated(7)).toEqual(await runGenerated(7));
});
