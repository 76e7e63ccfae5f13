import { Agent, request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { processor } from 'baton-events';
import { describe, expect, it, onTestFinished } from 'vitest';
import * as z from 'zod/mini';
import { serveLocally } from '../../lib/targets/embedded/server.ts';
import { notes, notesApp } from '../support/notes.ts';
import { httpTo, run, tempFolder } from '../support/run.ts';

const Count = notes.command('Count', { data: z.object({ by: z.int() }), open: true });
const Hidden = notes.command('Hidden', { data: z.object({}) });
let counted = 0;
const counter = processor({ on: [Count, Hidden], handle: () => Count.reply(++counted) });
const app = notesApp({}, { 'notes/counter.ts': counter });

async function serve(options = {}) {
  const baton = await run(app, options);
  const server = await serveLocally(baton.api, 0);
  onTestFinished(() => server.close());
  return { ...baton, ...httpTo(fetch, server.url), url: server.url };
}

const good = { type: 'Noted', key: 'A', data: { text: 'fine' } };
const withExtra = (json: string) =>
  `[${JSON.stringify(good)},{"type":"Noted","key":"A","data":{"text":"","extra":${json}}}]`;

describe('a bad request is refused whole, with its cause', () => {
  it.each([
    ['malformed JSON', '{"type":', 400, 'not valid JSON'],
    ['no body', '', 400, 'body'],
    ['bytes that are not UTF-8', new Uint8Array([0x22, 0xff, 0x22]), 400, 'UTF-8'],
    ['an unknown type', [good, { ...good, type: 'Nope' }], 400, 'body[1].type'],
    ['a type from the prototype', { ...good, type: 'constructor' }, 400, 'body.type'],
    ['a private type', [good, { ...good, type: 'Copied' }], 403, 'not open'],
    ['a wrong field', [good, { ...good, data: { text: 1 } }], 400, 'body[1].data.text'],
    ['a misspelt option', { ...good, deliverat: 'soon' }, 400, 'deliverat'],
    ['no data', { type: 'Noted', key: 'A' }, 400, 'body.data'],
    ['no key', { ...good, key: undefined }, 400, 'body.key'],
    ['an empty id', { ...good, id: '' }, 400, 'body.id'],
    ['a long key', [good, { ...good, key: 'é'.repeat(257) }], 413, '512 bytes'],
    ['half a character as key', { ...good, key: '\ud800' }, 400, 'surrogate'],
    ['large data', [good, { ...good, data: { text: 'x'.repeat(1_048_576) } }], 413, '1 MB'],
    ['a large body', withExtra(`"${'x'.repeat(5_300_000)}"`), 413, '5 MB'],
    ['too many events', Array(1001).fill(good), 400, 'limit of 1000'],
    ['deep nesting', withExtra('['.repeat(100_000) + ']'.repeat(100_000)), 400, '64 levels'],
    ['a number that would be rounded', withExtra('{"n":12345678901234567890}'), 400, 'body[1].data.extra.n'],
    ['a number out of range', withExtra('[1e999]'), 400, 'body[1].data.extra[0]'],
    ['a time without a zone', { ...good, deliverAt: '2030-06-01T10:00:00' }, 400, 'deliverAt'],
    ['a delay past a year', { ...good, deliverAt: '2032-01-01T00:00:00Z' }, 400, 'a year'],
    [
      'one id for two contents',
      [
        { ...good, id: 'x' },
        { ...good, id: 'x', data: { text: '' } },
      ],
      409,
      'id',
    ],
  ])('%s', async (_, body, status, cause) => {
    const baton = await serve();
    const answer = await baton.post('/events', body);

    expect(answer).toMatchObject({
      status,
      body: { status, code: expect.any(String), detail: expect.stringContaining(cause) },
    });
    expect(answer.headers.get('content-type')).toBe('application/problem+json');
    expect(await baton.log('pad', 'A')).toEqual([]);
  });

  it.each([
    ['GET', '/logs/pad/A?limit=1001', 400],
    ['GET', '/logs/pad/A?after=-1', 400],
    ['GET', '/logs/pad/%ff', 400],
    ['GET', '/logs/to:notes.counter/x', 400],
    ['GET', '/replies/Count_unknown', 404],
    ['GET', '/nothing', 404],
    ['POST', '/commands/Nope', 404],
    ['POST', '/commands/Hidden', 403],
    ['POST', '/commands/Count', 400],
    ['POST', '/commands/Count?wait=soon', 400],
  ])('%s %s', async (method, path, status) => {
    const baton = await serve();
    expect(await baton.call(method, path, method === 'POST' ? {} : undefined)).toMatchObject({
      status,
      body: { status },
    });
  });
});

it('takes long digits inside text, and a byte order mark', async () => {
  const baton = await serve();
  const extra = ['say "12345678901234567890" \\', 0.1 + 0.2, 9007199254740991];
  expect((await baton.post('/events', `\ufeff${withExtra(JSON.stringify(extra))}`)).status).toBe(202);
  expect((await baton.log('pad', 'A'))[1].data.extra).toEqual(extra);
});

it('takes a request without a body or a length, as curl sends it', async () => {
  const { url } = await serve();
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  socket.write('POST /reconcile HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n');

  expect(await text(socket)).toMatch(/^HTTP\/1.1 202/);
});

it('gives a repeated Idempotency-Key the first answer, also after a restart', async () => {
  const data = tempFolder();
  const headers = { 'Idempotency-Key': 'once' };
  const first = await serve({ data });
  const answer = await first.post('/commands/Count', { by: 1 }, headers);
  await first.close();

  const baton = await serve({ data });
  expect((await baton.post('/commands/Count', { by: 1 }, headers)).body).toEqual(answer.body);
  expect((await baton.get(`/replies/${answer.body.correlationId}`)).body).toEqual(answer.body);
  expect((await baton.post('/commands/Count', { by: 2 }, headers)).status).toBe(409);
  expect(counted).toBe(answer.body.result);
});

it('refuses a foreign Host or Origin, and a second use of the data folder', async () => {
  const data = tempFolder();
  const { url } = await serve({ data });
  const statusWith = (headers) =>
    new Promise((resolve) =>
      request(`${url}/health`, { headers }, (response) => resolve(response.resume().statusCode)).end(),
    );

  expect(await statusWith({ origin: url })).toBe(200);
  expect(await statusWith({ host: 'rebound.example' })).toBe(403);
  expect(await statusWith({ origin: 'https://page.example' })).toBe(403);
  expect(await statusWith({ origin: 'http://localhost:1' })).toBe(403);
  await expect(run(app, { data })).rejects.toThrow('Another process is using the data folder');
});

it('serves the next request on a connection whose chunked body was too large', async () => {
  const { url } = await serve();
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  const options = { agent, method: 'POST', headers: { 'transfer-encoding': 'chunked' } };
  const statusOf = (body) =>
    new Promise((resolve, reject) =>
      request(`${url}/events`, options, (response) => resolve(response.resume().statusCode))
        .on('error', reject)
        .end(body),
    );

  expect(await statusOf('x'.repeat(6_000_000))).toBe(413);
  expect(await statusOf('[]')).toBe(202);
});

describe('events with an Idempotency-Key', () => {
  const header = { 'idempotency-key': 'import 7' };
  const events = [good, good, { ...good, id: 'own' }, { ...good, id: null }];

  it('are stored once, however often the request is sent', async () => {
    const baton = await run(app);
    const first = (await baton.post('/events', events, header)).body.events;
    const again = (await baton.post('/events', events, header)).body.events;

    expect(again).toEqual(first.map(({ id }) => ({ id, duplicate: true })));
    expect(first[2].id).toBe('own');
    expect((await baton.log('pad', 'A')).filter(({ type }) => type === 'Noted')).toHaveLength(4);
  });

  it('are refused if the key came with other data, and are new under another key', async () => {
    const baton = await run(app);
    await baton.post('/events', good, header);

    const other = await baton.post('/events', { ...good, data: { text: 'other' } }, header);
    expect(other).toMatchObject({ status: 409, body: { detail: expect.stringMatching(/idempotency-key/i) } });
    const next = await baton.post('/events', good, { 'idempotency-key': 'import 8' });
    expect(next.body.events).toMatchObject([{ duplicate: false }]);
  });
});

it.each([
  ['/replays?dryRun=true', { subscriber: 'notes.copier', since: '2030-01-01' }, 'query.dryRun'],
  ['/erasures?dryRun=true', { subject: 'ada' }, 'query.dryRun'],
  ['/commands/Count?expectedversion=3', { by: 1 }, 'query.expectedversion'],
  ['/events?id=7', good, 'query.id'],
])('refuses POST %s, and does not act as if the parameter were absent', async (path, body, cause) => {
  const baton = await run(app);

  expect(await baton.post(path, body)).toMatchObject({
    status: 400,
    body: { code: 'invalid-query', detail: expect.stringContaining(cause) },
  });
  expect((await baton.get('/jobs')).body.jobs).toEqual([]);
});

it('takes a request that is signed in its query', async () => {
  const baton = await run(app);
  expect((await baton.post('/events?X-Amz-Signature=0f', good)).status).toBe(202);
});
