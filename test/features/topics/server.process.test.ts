import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { baton, until } from '../../cli/support/process.ts';
import { tempFolder } from '../../support/run.ts';
import { numbers, receiver, upTo } from './support.ts';

const notes = (ns: number[]) => ns.map((n) => ({ type: 'note', data: { n }, topics: ['t'] }));
const starter = (env = {}) => {
  const args = ['start', '--no-demo', '--port', '0', '--data', tempFolder()];
  return () => baton(args, env);
};

function selfSigned() {
  const folder = tempFolder();
  const request = 'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost';
  execFileSync('openssl', `${request} -addext subjectAltName=DNS:localhost`.split(' '), {
    cwd: folder,
    stdio: 'ignore',
  });
  const file = join(folder, 'cert');
  return { file, key: readFileSync(join(folder, 'key')), cert: readFileSync(file) };
}

test('pushes over TLS, and only to a trusted certificate for that name', async () => {
  const trusted = selfSigned();
  const [good, unknown] = [await receiver(undefined, trusted), await receiver(undefined, selfSigned())];
  const api = await starter({ NODE_EXTRA_CA_CERTS: trusted.file })().listening();
  await api.put('/topics/t');
  const subscribe = async (name: string, origin: string) => {
    const settings = { topics: ['t'], url: `https://${origin}/`, retry: { kind: 'fixed', attempts: 1 } };
    return (await api.put(`/subscriptions/${name}`, settings)).body;
  };
  const { secret } = await subscribe('good', `localhost:${good.port}`);
  await subscribe('misnamed', `127.0.0.1:${good.port}`);
  await subscribe('unknown', `localhost:${unknown.port}`);
  await api.post('/events', notes([1, 2]));

  await until(async () => {
    const { incidents } = (await api.get('/incidents')).body;
    expect(Object.fromEntries(incidents.map(({ subscriber, error }) => [subscriber, error.message]))).toEqual(
      {
        misnamed: expect.stringContaining('altnames'),
        unknown: expect.stringMatching(/self.signed/),
      },
    );
    expect(numbers(good.calls.map(({ body, headers }) => new Webhook(secret).verify(body, headers)))).toEqual(
      [1, 2],
    );
  });
  expect(unknown.calls).toEqual([]);
});

test('keeps positions, leases, secrets and incidents through kill -9', async () => {
  const start = starter();
  const first = start();
  let api = await first.listening();
  const hook = await receiver(() => (hook.calls.length === 10 ? void first.killGroup() : 200));
  const subscribe = async (name: string, settings: object) =>
    (await api.put(`/subscriptions/${name}`, { topics: ['t'], ...settings })).body;
  const pull = async (name: string) =>
    (await api.post(`/subscriptions/${name}/pull`, { limit: 2, wait: 20 })).body.deliveries;
  const answer = async (route: string, deliveries) =>
    (await api.post(`/subscriptions/${route}`, { receipts: deliveries.map(({ receipt }) => receipt) })).body;

  await api.put('/topics/t');
  await api.post('/events', notes(upTo(20)));
  await subscribe('leased', { ackSeconds: 600 });
  await subscribe('failed', { retry: { kind: 'fixed', attempts: 1 } });
  const leased = await pull('leased');
  await answer('failed/nack', await pull('failed'));
  const { secret } = await subscribe('hook', { url: hook.url, from: 'beginning' });
  await first.exited;

  api = await start().listening();
  expect(await answer('leased/ack', leased)).toEqual({ accepted: 2 });
  expect(numbers(await pull('leased'))).toEqual([2, 3]);
  const [incident] = (await api.get('/incidents?subscriber=failed')).body.incidents;
  await api.post(`/incidents/${incident.id}/retry`, { data: { n: -1 } });
  expect(numbers(await pull('failed'))).toEqual([-1, 1]);
  await until(() => expect(numbers(hook.calls)).toEqual([...upTo(10), ...upTo(11, 9)]));
  const { body, headers } = hook.calls[10];
  expect(new Webhook(secret).verify(body, headers)).toEqual(hook.calls[9].event);
});
