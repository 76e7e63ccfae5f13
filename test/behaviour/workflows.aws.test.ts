import { deployOnMoto } from '../targets/aws/harness/suite.ts';
import { CHECKOUT_FOLDER, workflowBehaviour } from './workflows.ts';

const aws = await deployOnMoto({ folder: CHECKOUT_FOLDER });

workflowBehaviour(async () => aws);
