import { simulate } from 'baton-events/testing';
import { it } from 'vitest';
import { systems } from './systems.ts';

it.each(Object.entries(systems))('%s keeps every promise for 25 seeds', async (_, { app, ...system }) => {
  await simulate(app, { ...system, seeds: 25 });
});
