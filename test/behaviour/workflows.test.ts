import { describe } from 'vitest';
import { loadApp } from '../../lib/toolchain/load-app.ts';
import { run } from '../support/run.ts';
import { CHECKOUT_FOLDER, workflowBehaviour } from './workflows.ts';

const app = await loadApp(CHECKOUT_FOLDER);

describe.each(['bus', 'direct'] as const)('with fan-out %s', (fanOut) => {
  workflowBehaviour(async () => {
    const baton = await run(app, { fanOut });
    return { ...baton, ports: baton.runtime };
  });
});
