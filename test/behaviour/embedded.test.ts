import { loadApp } from '../../lib/toolchain/load-app.ts';
import { run } from '../support/run.ts';
import { engineBehaviour } from './engine.ts';
import { orderBehaviour } from './order.ts';
import { portsBehaviour } from './ports.ts';
import { APP_FOLDER, type Open } from './target.ts';

const app = await loadApp(APP_FOLDER);

const open: Open = async () => {
  const baton = await run(app, { fanOut: 'bus' });
  return { ...baton, ports: baton.runtime };
};

portsBehaviour(open);
engineBehaviour(open);
orderBehaviour(open);
