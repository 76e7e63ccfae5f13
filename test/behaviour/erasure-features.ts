import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { expect, it, onTestFinished } from 'vitest';
import { marksOf } from '../../lib/features/views/index.ts';
import { erase } from '../support/erasing.ts';
import { httpTo } from '../support/run.ts';
import { type Depot, watcher } from './live.ts';

export const PRACTICE_FOLDER = fileURLToPath(new URL('./practice', import.meta.url));

interface Practice extends Depot {
  readonly service: ReturnType<typeof httpTo>;
  /** Every item and blob, as text. */
  stored(): Promise<string>;
  /** Every byte that is stored or queued, as text. */
  raw(): Promise<string>;
  /** The address at which the app reaches `quotingWebhook`. */
  readonly webhook: string;
}

/** Starts a webhook that answers with an error which quotes the request, and returns its address. */
export async function quotingWebhook() {
  const server = createServer((request, response) => request.pipe(response.writeHead(422)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

const marker = (person: string, place: string) => `marker-${person}-${place}-end`;
const emailOf = (person: string) => marker(person, 'email');
const visit = (chair: string, person: string, place: string) => ({
  chair,
  email: emailOf(person),
  note: marker(person, place),
});

/** Each name says by which way its marker is stored. */
const PLANTED = [
  ...['answer', 'at-once', 'buffered', 'burst', 'cancel', 'cloudevent', 'each', 'email', 'form', 'long-note'],
  ...['name', 'outside', 'refused', 'seated', 'signal', 'wiped'],
].sort();

async function plant(practice: Practice, person: string, { wardOf }: { wardOf: string }) {
  const { service, issuer, advance } = practice;
  const claims = { sub: emailOf(person), name: marker(person, 'name') };
  const signedIn = { authorization: `Bearer ${await issuer.token(claims)}` };
  async function post(path: string, body: unknown, headers = {}) {
    const calls = path.startsWith('/me/') ? httpTo(practice.answer, practice.base) : service;
    const { status, body: answer } = await calls.post(path, body, headers);
    expect(status, `${path} ${JSON.stringify(answer)}`).toBeLessThan(300);
    await practice.idle();
  }
  const publish = (type: string, data: object) => post('/events', { type, data });
  const asCaller = (path: string, body: unknown) =>
    post(`/me/${path}`, body, { ...signedIn, 'idempotency-key': crypto.randomUUID() });
  async function answerTask(text: string, send = asCaller) {
    const { tasks } = (await service.get('/tasks')).body;
    await send(`tasks/${tasks.find(({ title }) => title.startsWith('Report')).id}`, { text });
  }
  const own = (n: number) => `${person.length}-${n}`;

  await asCaller('commands/Book', visit(own(1), person, 'at-once'));
  await asCaller('form', visit(own(2), person, 'form'));
  await asCaller('commands/Book', visit(own(3), person, 'wiped'));
  // These commands are not about their caller: one has no `personal`, and the others are for a child.
  await asCaller('commands/Wipe', { chair: own(3) });
  await asCaller('commands/Book', visit(own(4), wardOf, 'booking'));
  await publish('Seated', visit(own(4), wardOf, 'seated'));
  await asCaller('commands/Consent', visit(own(4), wardOf, 'consent'));
  await answerTask('Fine');

  await publish('Seated', visit('shared', person, 'seated'));
  await asCaller('commands/Consent', visit('shared', person, 'signal'));
  await answerTask(marker(person, 'answer'), (path, body) => post(`/${path}`, body));
  await publish('Declined', visit(own(5), person, 'buffered'));
  await publish('Seated', visit(own(6), person, 'seated'));
  await publish('Left', visit(own(6), person, 'cancel'));

  await publish('Noted', visit('shared', person, 'burst'));
  const notes = [1, 2, 3].map((n) => `${marker(person, 'long-note')}${String(n).repeat(200)}`);
  await post(
    '/events',
    notes.map((note) => ({ type: 'Noted', data: { chair: own(7), email: emailOf(person), note } })),
  );
  const cloudEvent = { specversion: '1.0', type: 'Referred', source: '/hospital', id: own(8) };
  await post(
    '/events',
    { ...cloudEvent, patient: marker(person, 'attribute'), data: visit(own(8), person, 'cloudevent') },
    { 'content-type': 'application/cloudevents+json' },
  );
  const outside = { id: own(9), source: 'hospital', 'detail-type': 'Referral' };
  await post('/sources/practice.referrals', { ...outside, detail: visit(own(9), person, 'outside') });
  await advance(10);
}

export function erasureOfFeatures(open: () => Promise<Practice>): void {
  it('erases a person from callers, limits, bursts, batches, races, sources and live views', async () => {
    const practice = await open();
    const { service, advance } = practice;
    const markersOf = async (person: string) => {
      const found = (await practice.raw()).matchAll(new RegExp(marker(person, '([a-z-]+?)'), 'g'));
      return [...new Set([...found].map(([, place]) => place))].sort();
    };
    /** A live view describes a change by hashes of the row's values, and a short value can be guessed from its hash. */
    const hashesOf = async (person: string) => {
      const raw = await practice.stored();
      return PLANTED.filter((place) =>
        marksOf({ note: marker(person, place), last: marker(person, place) }).some((one) =>
          raw.includes(one),
        ),
      );
    };

    const retry = { kind: 'fixed', seconds: 1, attempts: 1 };
    await service.put('/subscriptions/hook', {
      topics: ['feed'],
      url: practice.webhook,
      ordered: false,
      retry,
    });
    await plant(practice, 'ada', { wardOf: 'kid' });
    await plant(practice, 'bert', { wardOf: 'tot' });
    const visits = ['ada', 'bert'].flatMap((one) => [
      visit('near', one, 'each'),
      visit('far', one, 'refused'),
    ]);
    await service.post('/events', { type: 'RecallBegun', key: 'spring', data: { visits } });
    await advance(700);
    await watcher(practice, { sub: emailOf('ada'), name: marker('ada', 'name') });
    const other = await watcher(practice, { sub: 'dentist' });
    await other.ask({ type: 'watch', id: 1, view: 'patients', key: emailOf('ada') });
    expect(await markersOf('ada')).toEqual(PLANTED);
    expect(await hashesOf('ada')).toContain('wiped');
    const ofChild = await markersOf('kid');

    expect(await erase({ ...service, advance }, emailOf('ada'))).toMatchObject({ status: 'succeeded' });
    for (const m of new Set(
      (await practice.stored()).split(/(?=\{"pk")/).filter((t) => t.includes('marker-ada')),
    ))
      console.log(m.slice(0, 700));
    expect(await markersOf('ada')).toEqual([]);
    expect(await hashesOf('ada')).toEqual([]);
    expect(await markersOf('bert')).toEqual(PLANTED);
    expect(await markersOf('kid')).toEqual(ofChild);
  }, 400_000);
}
