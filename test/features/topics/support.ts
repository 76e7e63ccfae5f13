import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import { defineApp, domain } from 'baton-events';
import { expect, onTestFinished } from 'vitest';
import * as z from 'zod';
import { run } from '../../support/run.ts';

export const shop = domain('shop');
const sale = { stream: 'sale', key: 'till', data: z.object({ till: z.string(), n: z.number() }) } as const;
export const Sold = shop.event('Sold', { ...sale, open: true });
export const Audited = shop.event('Audited', sale);

export const upTo = (count: number, from = 0) => Array.from({ length: count }, (_, index) => from + index);
export const numbers = (events) => events.map((found) => (found.event ?? found).data.n);

/** An app with the topics `a` and `b`, and short ways to use them. */
export async function bus(files = {}, options = {}) {
  const app = await run(defineApp({ 'shop/messages.ts': { Sold, Audited }, ...files }), options);
  const ok = async (answer) => {
    const { status, body } = await answer;
    expect(status, JSON.stringify(body)).toBeLessThan(300);
    return body;
  };
  await ok(app.put('/topics/a'));
  await ok(app.put('/topics/b', {}));
  const answer =
    (verb) =>
    (deliveries, name = 's') =>
      ok(app.post(`/subscriptions/${name}/${verb}`, { receipts: deliveries.map(({ receipt }) => receipt) }));
  return {
    ...app,
    ok,
    send: async (ns: number[], fields = {}) =>
      (
        await ok(
          app.post(
            '/events',
            ns.map((n) => ({ type: 'note', data: { n }, topics: ['a'], ...fields })),
          ),
        )
      ).events,
    read: (topic = 'a', query = '') => ok(app.get(`/topics/${topic}/events?${query}`)),
    subscribe: (settings = {}, name = 's') =>
      ok(app.put(`/subscriptions/${name}`, { topics: ['a'], ...settings })),
    pull: async (body = {}, name = 's') =>
      (await ok(app.post(`/subscriptions/${name}/pull`, body))).deliveries,
    ack: answer('ack'),
    nack: answer('nack'),
    release: answer('release'),
    status: (name = 's') => ok(app.get(`/subscriptions/${name}`)),
    openIncidents: async (name = 's') =>
      (await ok(app.get(`/incidents?status=open&subscriber=${name}`))).incidents,
  };
}

/** A server on this machine that records what it gets. `respond` returns a status, or answers by itself. */
export async function receiver(
  respond: (call, response) => number | undefined = () => 200,
  tls?: ServerOptions,
) {
  const calls = [];
  const server = tls ? createTlsServer(tls) : createServer();
  server.on('request', async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const call = { path: request.url, headers: request.headers, body, event: JSON.parse(body) };
    calls.push(call);
    const status = respond(call, response);
    if (status) response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as { port: number };
  return { calls, port, url: `http://127.0.0.1:${port}/hook` };
}
