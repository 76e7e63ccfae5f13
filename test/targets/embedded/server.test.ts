import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { limits } from '../../../lib/core/ports/limits.ts';
import { serveLocally } from '../../../lib/targets/embedded/server.ts';
import { copies, notesApp } from '../../support/notes.ts';
import { run } from '../../support/run.ts';

async function serve() {
  const baton = await run(notesApp());
  const server = await serveLocally(baton.api, 0);
  onTestFinished(() => server.close());
  const { hostname, port, host } = new URL(server.url);
  const head = (line: string, ...headers: string[]) =>
    [`${line} HTTP/1.1`, `host: ${host}`, 'content-type: application/json', ...headers, '\r\n'].join('\r\n');
  const open = () => connect(Number(port), hostname);
  /** Sends these bytes, of which the last request must close the connection, and gives all that comes back. */
  async function exchange(text: string) {
    const socket = open();
    socket.write(text);
    return Buffer.concat(await socket.toArray()).toString();
  }
  return { ...baton, url: server.url, head, open, exchange };
}

const note = (text: string) => JSON.stringify({ type: 'Noted', key: 'A', data: { text } });
const lengthOf = (body: string) => `content-length: ${Buffer.byteLength(body)}`;
const CLOSE = 'connection: close';

it.each([
  ['text of several bytes a character', note('Zoë 注文 🎉'), 202],
  ['a byte order mark', `\ufeff${note('a')}`, 202],
  ['a lone surrogate', note('\ud800'), 202],
  ['nothing', '', 400],
  ['as many bytes as the limit', note('a').padEnd(limits.requestBytes), 202],
  ['one byte more', note('a').padEnd(limits.requestBytes + 1), 413],
])('treats a body with %s alike, whether it has a length or comes in chunks', async (_, body, status) => {
  const server = await serve();
  for (const sent of [body, new Blob([body]).stream()]) {
    const headers = { 'content-type': 'application/json' };
    const response = await fetch(`${server.url}/events`, {
      method: 'POST',
      headers,
      body: sent,
      duplex: 'half',
    });
    expect(response.status).toBe(status);
    await response.json();
  }
  await server.idle();
  const stored = status === 202 ? [JSON.parse(body.trim()).data.text] : [];
  const { events = [] } = await (await fetch(`${server.url}/logs/pad/A`)).json();
  expect(events.filter(({ type }) => type === 'Noted').map(({ data }) => data.text)).toEqual([
    ...stored,
    ...stored,
  ]);
});

it('stores nothing of a body that is cut short, even if that part is valid', async () => {
  const server = await serve();
  const socket = server.open().resume();
  socket.end(server.head('POST /events', lengthOf(`${note('cut')} `)) + note('cut'));
  await once(socket, 'close');
  await server.exchange(server.head('POST /events', lengthOf(note('whole')), CLOSE) + note('whole'));
  await server.idle();

  expect(await copies(server, 'A')).toEqual(['whole']);
});

it('keeps the answers of one connection apart after an unread body and a HEAD', async () => {
  const { head, exchange } = await serve();
  const answers = await exchange(
    [
      head('POST /nowhere', lengthOf(note('unread'))) + note('unread'),
      head('HEAD /incidents'),
      head('POST /events', lengthOf(note('a')), CLOSE) + note('a'),
    ].join(''),
  );
  const [unread, headers, posted] = answers.split('HTTP/1.1 ').slice(1);

  expect(unread).toMatch(/^404/);
  expect(headers).toMatch(/^200.*\r\n\r\n$/s);
  expect(posted).toMatch(/^202.*content-type: application\/json/is);
  expect(posted.toLowerCase()).toContain(lengthOf(posted.split('\r\n\r\n')[1]));
});
