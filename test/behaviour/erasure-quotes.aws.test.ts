import { rawStore } from '../support/erasing.ts';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';
import { erasureOfQuotes, THEATRE_FOLDER } from './erasure-quotes.ts';

const aws = await deployOnMoto({ folder: THEATRE_FOLDER });

erasureOfQuotes(async () => ({ ...aws, raw: () => rawStore(aws.ports) }));
