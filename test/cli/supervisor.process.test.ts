import { expect, it } from 'vitest';
import { appFolder, baton, launch, until } from './support/process.ts';

const messages = `
  import { domain } from 'baton-events';
  import * as z from 'zod/mini';
  const lab = domain('lab');
  export const Asked = lab.event('Asked', { stream: 'job', open: true, data: z.string() });
  export const Done = lab.event('Done', { stream: 'job', data: z.unknown() });`;

const worker = (result = 'process.pid') => `
  import { processor } from 'baton-events';
  import { Asked, Done } from './messages.ts';
  export default processor({
    on: [Asked],
    emits: [Done],
    lambda: { timeoutSeconds: 1 },
    async handle({ data }) {
      if (data === 'throw') await new Promise(() => setImmediate(() => { throw new Error('stray'); }));
      if (data === 'exit') process.exit(0);
      if (data === 'block') for (console.log('blocking'); ; );
      if (data === 'hoard') for (const all = []; ; ) all.push(new Array(1e6).fill(0.5));
      return Done(${result});
    },
  });`;

const lab = () => appFolder({ 'lab/messages.ts': messages, 'lab/worker.ts': worker() });

async function answerTo(api, key: string) {
  await until(() => api.post('/events', { type: 'Asked', id: key, key, data: 'work' }));
  return until(async () => (await api.log('job', key))[1].data);
}

it.each(['throw', 'exit', 'hoard', 'block'])('ends a handler that does %s as one incident', async (fault) => {
  const server = baton(['start', ...lab().args], { NODE_OPTIONS: '--max-old-space-size=96' });
  const api = await server.listening();
  const events = ['before', 'bad', 'after'].map((key) => ({
    type: 'Asked',
    id: key,
    key,
    data: key === 'bad' ? fault : 'work',
  }));
  // The process may die between storing them and answering.
  await until(() => api.post('/events', events));

  await until(async () => {
    const { incidents } = (await api.get('/incidents')).body;
    expect(incidents).toMatchObject([{ key: 'bad', error: { code: 'crashed' } }]);
    for (const key of ['before', 'after']) expect(await api.log('job', key)).toHaveLength(2);
  });
});

const neighbours = (fault: string) =>
  appFolder({
    'lab/messages.ts': messages,
    'lab/careless.ts': `
      import { processor } from 'baton-events';
      import { Asked } from './messages.ts';
      export default processor({ on: [Asked], async handle({ data }) { if (data === 'fail') { ${fault} } } });`,
    'lab/slow.ts': `
      import { processor } from 'baton-events';
      import { setTimeout as sleep } from 'node:timers/promises';
      import { Asked, Done } from './messages.ts';
      export default processor({
        on: [Asked],
        emits: [Done],
        async handle({ data, key }) {
          if (data === 'fail') return;
          console.log('working');
          await sleep(Number(process.env.WORK_MS));
          return Done(key);
        },
      });`,
  });

it.each([
  ['leaves a rejected promise unawaited', "Promise.reject(new Error('down'))", false],
  ['throws from a timer', "setTimeout(() => { throw new Error('down'); }, 50)", true],
])('blames no other handler when one %s', async (_, fault, restarts) => {
  const server = baton(['start', ...neighbours(fault).args], { WORK_MS: '2500' });
  const api = await server.listening();
  await api.post('/events', { type: 'Asked', key: 'slow', data: 'work' });
  let sent = 0;
  await until(async () => {
    await api.post('/events', { type: 'Asked', key: `careless-${sent++}`, data: 'fail' });
    expect(await api.log('job', 'slow')).toHaveLength(2);
  });

  const { incidents } = await until(async () => (await api.get('/incidents?subscriber=lab.slow')).body);
  expect(incidents).toEqual([]);
  expect(server.output().includes('Starting it again')).toBe(restarts);
  if (!restarts) expect(server.output()).toMatch(/unhandled-rejection.*careless\.ts/);
});

it('takes no clean stop for a crash of the handler that it interrupts', async () => {
  const { args } = neighbours('');
  for (let stops = 0; stops < 5; stops++) {
    const server = baton(['start', ...args], { WORK_MS: '20000' });
    const api = await server.listening();
    await api.post('/events', { type: 'Asked', id: 'once', key: 'slow', data: 'work' });
    await server.printed(/working/);
    server.child.kill('SIGTERM');
    await server.exited;
  }
  const api = await baton(['start', ...args], { WORK_MS: '0' }).listening();
  await until(async () => expect(await api.log('job', 'slow')).toHaveLength(2));
});

it('stays down when the process that listens is killed', async () => {
  const server = baton(['start', ...lab().args]);
  process.kill(await answerTo(await server.listening(), 'pid'), 'SIGKILL');

  expect(await server.exited).toBe(1);
  expect(server.output().match(/listening/g)).toHaveLength(1);
});

it('leaves no server behind when the supervisor is killed, even one that a handler blocks', async () => {
  const server = baton(['start', ...lab().args]);
  const api = await server.listening();
  const posted = api.post('/events', { type: 'Asked', key: 'bad', data: 'block' }).catch(() => {});
  await server.printed(/blocking/);
  server.child.kill('SIGKILL');

  await Promise.all([server.exited, posted]);
  await expect(api.get('/health')).rejects.toThrow();
});

it.each(['SIGTERM', 'SIGKILL'] as const)(
  'ends when npm alone gets %s, and starts again at once',
  async (signal) => {
    const { args } = lab();
    const first = launch('npm', ['start', '--', ...args]);
    const api = await first.listening();
    const before = await answerTo(api, 'one');
    first.child.kill(signal);
    await launch('npm', ['start', '--', ...args, '--port', api.port]).listening();

    await first.exited;
    expect(await answerTo(api, 'one')).toBe(before);
    expect(await answerTo(api, 'two')).not.toBe(before);
  },
);

it('reloads on save, waits out a broken file, and keeps the events', async () => {
  const { args, write } = lab();
  const server = baton(['dev', ...args]);
  const api = await server.listening();
  const before = await answerTo(api, 'one');

  write('lab/worker.ts', 'export default {{');
  await server.printed(/lab\/worker\.ts.*Waiting for a change/s);
  write('lab/worker.ts', worker("'edited'"));

  expect(await answerTo(api, 'two')).toBe('edited');
  expect(await answerTo(api, 'one')).toBe(before);
});
