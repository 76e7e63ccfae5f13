import { expect, it } from 'vitest';
import { tempFolder } from '../support/run.ts';
import { baton } from './support/process.ts';

it('plays the tour once, keeps serving, refuses a second process, and stops cleanly', async () => {
  const data = tempFolder();
  const first = baton(['start', '--port', '0', '--data', data]);
  const { port, get } = await first.listening();
  await first.printed(/keeps running/);
  expect(first.output()).toMatch(
    /OrderCreated.*PaymentApplied.*OrderFulfilled.*OrderShipped.*OrderCreated.*PaymentDenied/s,
  );
  expect((await get('/health')).status).toBe(200);

  const rival = baton(['start', '--port', '0', '--data', data]);
  expect(await rival.exited).toBe(1);
  expect(rival.output()).toContain(`Another process is using the data folder ${data}`);

  first.child.kill('SIGTERM');
  expect(await first.exited).toBe(0);

  const second = baton(['start', '--port', port, '--data', data]);
  await second.listening();
  expect((await get('/logs/order')).body.logs).toHaveLength(2);
  second.child.kill('SIGINT');
  expect(await second.exited).toBe(0);
  expect(second.output()).not.toContain('An order');
});
