import { simulate } from 'baton-events/testing';
import { it } from 'vitest';
import { systems } from './systems.ts';

/** `npm run test:simulation` runs more. */
const SEEDS_EACH = 3;

it.each(Object.entries(systems))('%s keeps every promise under faults', async (_, { app, ...system }) => {
  await simulate(app, { ...system, seeds: SEEDS_EACH });
});
