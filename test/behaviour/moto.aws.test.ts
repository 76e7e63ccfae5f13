import { expect, it } from 'vitest';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';
import { engineBehaviour } from './engine.ts';
import { withSecrets } from './on-moto.ts';
import { orderBehaviour } from './order.ts';
import { portsBehaviour } from './ports.ts';
import { APP_FOLDER } from './target.ts';

const aws = await withSecrets(await deployOnMoto({ folder: APP_FOLDER }));

engineBehaviour(async () => aws);
orderBehaviour(async () => aws);
// Last, because its large items slow moto's transactions down.
portsBehaviour(async () => aws);

it('fails on a group id that SQS would refuse and moto takes', async () => {
  await aws.queues.create({ QueueName: 'spare.fifo', FifoQueue: true, ContentBasedDeduplication: true });
  await aws.queues.send('spare.fifo', { MessageBody: '{}', MessageGroupId: 'Zoë Müller' });
  expect(aws.takeFaults()).toEqual([expect.stringContaining('SQS refuses the id')]);
});
