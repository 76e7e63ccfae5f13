import { afterEach, vi } from 'vitest';
import { loadApp } from '../../lib/toolchain/load-app.ts';
import { run } from '../support/run.ts';
import { CARELESS_FOLDER, carelessBehaviour } from './careless.ts';

const app = await loadApp(CARELESS_FOLDER);

afterEach(() => vi.unstubAllEnvs());

carelessBehaviour(async () => {
  const baton = await run(app);
  return {
    ...baton,
    async advance(seconds) {
      // A handler that hangs keeps the app from being idle, so the clock is moved on to its deadline.
      const ticking = setInterval(() => baton.clock.set(baton.clock.now() + 1000), 100);
      await baton.idle().finally(() => clearInterval(ticking));
      await baton.advance(seconds);
    },
    logged: () => baton.reports,
    setSecret: async (name, value) => void vi.stubEnv(name, value),
  };
});
