import { Logger } from '@aws-lambda-powertools/logger';
import {
  BadEvent,
  defineApp,
  domain,
  externalProjection,
  processor,
  projection,
  repair,
  route,
  schedule,
  service,
  source,
} from 'baton-events';
import { simulate, spec, testApp } from 'baton-events/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod/mini';
import { run } from '../support/run.ts';

const data = z.object({ id: z.string() });
const Sold = domain('shop').event('Sold', { stream: 'sale', key: 'id', open: true, data });

function appOf(files) {
  const modules = Object.entries(files).map(([name, found]) => [`shop/${name}.ts`, { default: found }]);
  return defineApp({ 'shop/messages.ts': { Sold }, ...Object.fromEntries(modules) });
}

async function start(files) {
  const app = await testApp(appOf(files));
  onTestFinished(app.close);
  return app;
}

function printed() {
  const lines = [];
  const write = vi.spyOn(process.stdout, 'write').mockImplementation((line) => lines.push(`${line}`) > 0);
  onTestFinished(() => write.mockRestore());
  return lines;
}

/** Sells two orders, whose handlers both start before either writes its line. */
async function sellSideBySide(logger?) {
  const waiting = [];
  const app = await start({
    mail: processor({
      on: [Sold],
      logger,
      async handle({ data }, { log }) {
        const { info } = log.with({ order: data.id });
        await new Promise((resolve) => waiting.push(resolve) === 2 && waiting.map((go) => go()));
        info(`done with ${data.id}`, { items: 2 });
      },
    }),
  });
  await app.post(
    '/events',
    ['o1', 'o2'].map((id) => ({ type: 'Sold', data: { id } })),
  );
  await app.settle();
  const expected = (await app.events(Sold)).map(({ key, id, correlationId }) =>
    expect.objectContaining({
      level: 'INFO',
      message: `done with ${key}`,
      subscriber: 'shop.mail',
      key,
      order: key,
      eventId: id,
      correlationId,
      items: 2,
    }),
  );
  expect(expected).toHaveLength(2);
  return { app, expected: expect.arrayContaining(expected) };
}

describe("a handler's log", () => {
  it('gives each line the fields of its own key', async () => {
    const { app, expected } = await sellSideBySide();
    expect(app.logged).toEqual(expected);
  });

  it("goes through Powertools' logger, and leaves no field on it", async () => {
    const lines = printed();
    const logger = new Logger({ serviceName: 'till' });
    const { app, expected } = await sellSideBySide(logger);
    logger.info('afterwards');
    const [first, second, last] = lines.map((line) => JSON.parse(line));
    expect([first, second]).toEqual(expected);
    expect(first.service).toBe('till');
    expect(last).not.toHaveProperty('key');
    expect(app.logged).toEqual([]);
  });

  it('prints one line of JSON whatever it is given, and fails no handler', async () => {
    const lines = printed();
    const loop = { name: 'loop' };
    loop.self = loop;
    const failed = Object.assign(new Error('refused'), { toJSON: () => ({ authorization: 'secret' }) });
    const mail = processor({
      on: [Sold],
      handle(_, { log }) {
        log.warn('two\nlines', { loop, big: 10n, key: 'mine', level: 'mine', none: undefined });
        log.error('failed', failed);
        log.error('thrown', 'text');
        log.debug('nothing', null);
      },
    });
    const app = await run(appOf({ mail }));
    await app.publish(Sold, { id: 'a' });
    expect(lines.map((line) => JSON.parse(line))).toMatchObject([
      { level: 'WARN', message: 'two\nlines', loop: '[not JSON]', big: '10', key: 'a' },
      { level: 'ERROR', error: { name: 'Error', message: 'refused' } },
      { error: 'text' },
      { level: 'DEBUG' },
    ]);
    expect(lines.join('').trim().split('\n')).toHaveLength(4);
    expect(lines.join('')).not.toContain('secret');
    expect(app.reports).toEqual([]);
  });

  it('reaches every kind of handler that has a context', async () => {
    const says =
      (message, result?) =>
      (...given) => {
        given.at(-1).log.info(message);
        return result;
      };
    const app = await start({
      mail: processor({
        on: [Sold],
        handle() {
          throw new BadEvent('no');
        },
      }),
      'mail.repair': repair({ on: [Sold], rules: { guess: says('rule') } }),
      hourly: schedule({ cron: '0 * * * *', emits: [], handle: says('tick') }),
      uploads: source({ pattern: { source: ['s3'] }, detail: data, emits: [], handle: says('outside') }),
      copy: externalProjection({
        name: 'copy',
        on: [Sold],
        write: says('write'),
        activate: says('activate'),
      }),
      hook: route({
        path: '/hook',
        emits: [],
        verify: says('verify', true),
        handle: says('route', { send: [] }),
      }),
    });
    const { id: eventId } = await app.publish(Sold, { id: 'a' });
    await app.post('/hook', {});
    await app.post('/sources/shop.uploads', {
      id: 'u',
      source: 's3',
      'detail-type': 'Put',
      detail: { id: 'u' },
    });
    await app.post('/rebuilds/copy');
    await app.advance({ hours: 1 });
    expect(Object.fromEntries(app.logged.map((line) => [line.message, line]))).toMatchObject({
      rule: { subscriber: 'shop.mail.repair', key: 'a', eventId, rule: 'guess' },
      tick: { subscriber: 'shop.hourly', key: '2030-01-01T01:00:00.000Z' },
      outside: { subscriber: 'shop.uploads', key: 'u' },
      write: { subscriber: 'shop.copy', key: 'a', eventId },
      activate: { subscriber: 'shop.copy', generation: 2 },
      verify: { subscriber: 'shop.hook', request: expect.any(String) },
      route: { subscriber: 'shop.hook', request: expect.any(String) },
    });
  });

  it('gives way to a service or a read named `log`', async () => {
    const seen = [];
    const uses = { log: service('audit', { create: () => (who) => void seen.push(who) }) };
    const sales = projection({ name: 'sales', on: [Sold], initial: 0, evolve: (count) => count + 1 });
    const mail = processor({
      on: [Sold],
      uses,
      handle(_, { log }) {
        log('mail');
        throw new BadEvent('no');
      },
    });
    const app = await start({
      sales,
      mail,
      'mail.repair': repair({ on: [Sold], uses, rules: { guess: (_, { log }) => log('rule') } }),
      reader: processor({
        on: [Sold],
        reads: { log: sales },
        handle: (_, { log }) => void seen.push(typeof log.get),
      }),
      copy: externalProjection({ name: 'copy', on: [Sold], uses, write: async (_, { log }) => log('write') }),
      hook: route({ path: '/hook', emits: [], uses, handle: (_, { log }) => log('route') ?? { send: [] } }),
    });
    await app.publish(Sold, { id: 'a' });
    await app.post('/hook', {});
    expect(seen.sort()).toEqual(['function', 'mail', 'route', 'rule', 'write']);
    await spec(processor({ on: [Sold], uses, handle: (_, { log }) => log('spec') })).when(Sold({ id: 'a' }));
    expect(seen).toContain('spec');
  });

  const mail = processor({ on: [Sold], handle: (_, { log }) => log.info('mailed') });

  it('is there in `spec`', async () => {
    const onLog = vi.fn();
    await spec(mail, { onLog }).when(Sold({ id: 'a' }));
    expect(onLog.mock.calls).toMatchObject([[{ message: 'mailed', key: 'a', eventId: 'test-1' }]]);
  });

  it("goes into a simulation's trace, and is not printed", async () => {
    const lines = printed();
    const failure = await simulate(appOf({ mail }), {
      seeds: 1,
      faults: [],
      scenario: (app) => app.publish(Sold, { id: 'a' }),
      invariants: { never: () => false },
    }).catch((error) => error);
    expect(failure.fullTrace()).toContain('logs mailed');
    expect(lines).toEqual([]);
  });

  it('refuses a logger that is none', async () => {
    await expect(start({ mail: processor({ on: [Sold], logger: Logger, handle() {} }) })).rejects.toThrow(
      'shop/mail.ts: `logger` must be a logger',
    );
  });
});
