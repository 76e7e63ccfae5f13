import { deployOnMoto } from '../targets/aws/harness/suite.ts';
import { CAFE_FOLDER, routesBehaviour } from './routes.ts';

const aws = await deployOnMoto({ folder: CAFE_FOLDER });

routesBehaviour(async () => aws);
