import { loadApp } from '../../lib/toolchain/load-app.ts';
import { run } from '../support/run.ts';
import { CAFE_FOLDER, routesBehaviour } from './routes.ts';

const app = await loadApp(CAFE_FOLDER);

routesBehaviour(() => run(app));
