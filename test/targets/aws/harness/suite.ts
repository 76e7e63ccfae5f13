import { afterAll, afterEach, expect } from 'vitest';
import { type Harness, startHarness } from './harness.ts';

/** One deployment for the tests of a file. A test fails if it leaves a fault behind, such as a call that IAM refuses. */
export async function deployOnMoto(...options: Parameters<typeof startHarness>): Promise<Harness> {
  const harness = await startHarness(...options);
  afterAll(harness.close);
  afterEach(async () => {
    await harness.idle();
    expect(harness.takeFaults()).toEqual([]);
  });
  return harness;
}
