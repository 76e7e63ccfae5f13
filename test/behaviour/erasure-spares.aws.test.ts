import { rawStore } from '../support/erasing.ts';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';
import { CHOIR_FOLDER, erasureSparesOthers } from './erasure-spares.ts';

const aws = await deployOnMoto({ folder: CHOIR_FOLDER });

erasureSparesOthers(async () => ({ ...aws, raw: () => rawStore(aws.ports) }));
