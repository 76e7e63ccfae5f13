import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { erase } from '../support/erasing.ts';
import type { Target } from './target.ts';

export const THEATRE_FOLDER = fileURLToPath(new URL('./theatre', import.meta.url));

interface Theatre extends Omit<Target, 'ports'> {
  /** Every byte that is stored, as text. */
  raw(): Promise<string>;
}

const guest = (name: string, seat: string) => ({
  seat,
  guest: name,
  email: `${name}@guests.test`,
  town: name === 'cy' ? 'Town of alice' : `Town of ${name}`,
});

export function erasureOfQuotes(open: () => Promise<Theatre>): void {
  it("erases a person from the replies, runs and errors of other people's messages", async () => {
    const theatre = await open();
    const { get, post, advance, raw } = theatre;
    const send = async (type: string, name: string, seat: string, query = '') => {
      const headers = { 'idempotency-key': `${type}-${name}-${seat}` };
      const sent = await post(`/commands/${type}?wait=0${query}`, guest(name, seat), headers);
      await advance(1);
      return get(`/replies/${sent.body.correlationId}`);
    };
    const publish = async (type: string, name: string, seat: string) => {
      expect((await post('/events', { type, data: guest(name, seat) })).status).toBe(202);
      await advance(5);
    };
    const answerTask = async (note: string) => {
      const [{ id }] = (await get('/tasks')).body.tasks;
      expect((await post(`/tasks/${id}`, { note })).status).toBe(200);
      await advance(5);
    };
    const runOf = async (key: string) => JSON.stringify((await get(`/workflows/wishing/runs/${key}`)).body);

    for (const [name, seat] of Object.entries({ alice: 'a1', dora: 'd1' })) await send('Reserve', name, seat);
    await send('Reserve', 'alice', 'a2');
    const queue = (await post('/reply-queues', { seconds: 86_400 })).body.name;
    await send('Reserve', 'bob', 'a1', `&replyTo=${queue}`);
    await send('Reserve', 'bob', 'd1');
    await send('Ask', 'bob', 'a1');
    await send('Ask', 'cy', 'a1');
    for (const seat of ['a1', 'd1']) await send('Look', 'bob', seat);
    await post('/commands/Swap?wait=0', guest('bob', 'a1'));
    await publish('Waved', 'bob', 'a1-left');
    await publish('Waved', 'bob', 'd1-left');
    await publish('Wished', 'bob', 'a1');
    await answerTask('alice@guests.test is away, says bob@guests.test');
    await publish('Wished', 'bob', 'a2');
    expect(await runOf('a1')).toContain('alice@guests.test');

    const dry = (await erase(theatre, 'alice', { dryRun: true })).result.found;
    expect((await send('Ask', 'bob', 'a1')).body.result.holder).toBe('alice@guests.test');
    const { status, result } = await erase(theatre, 'alice');
    expect(status).toBe('succeeded');
    expect(await raw()).not.toContain('alice@');
    expect(result.found.quotes).toBe(dry.quotes);

    // A repeat gets the stored reply, with what is the sender's own.
    expect((await send('Reserve', 'bob', 'a1', `&replyTo=${queue}`)).body).toMatchObject({
      code: 'taken',
      detail: '[erased] came before bob@guests.test',
    });
    expect((await send('Ask', 'bob', 'a1')).body.result).toEqual({
      holder: 'erased@example.invalid',
      towns: ['[erased]', 'Town of bob'],
    });
    expect((await send('Ask', 'cy', 'a1')).body.result.towns).toEqual(['[erased]', 'Town of alice']);
    expect((await get(`/reply-queues/${queue}`)).body.events).toMatchObject([
      { data: { refusal: { detail: '[erased] came before bob@guests.test' } } },
    ]);
    expect(await runOf('a1')).toContain('[erased] came before bob@guests.test');
    for (const left of [
      'dora@guests.test came before bob@guests.test',
      'Next to dora@guests.test',
      'Next to [erased]',
      'dora@guests.test does not wave back to bob@guests.test',
      '[erased] does not wave back to bob@guests.test',
      '[erased] will not swap with bob@guests.test',
      '[erased] is away, says bob@guests.test',
    ])
      expect(await raw()).toContain(left);
    expect((await erase(theatre, 'alice')).result.found).toEqual({});

    // The run in flight is held before it decides on the placeholder, and goes on when a person says so.
    expect((await get('/tasks')).body.tasks).toMatchObject([{ title: 'Call [erased]' }]);
    await answerTask('Nobody is there');
    const { status: held, incidents } = JSON.parse(await runOf('a2'));
    expect([held, incidents.length]).toEqual(['failed', 1]);
    expect((await get(`/incidents/${incidents[0].id}`)).body.error).toMatchObject({
      code: 'erased-value',
      message: expect.stringContaining('the result of step ask (holder, towns)'),
    });
    await post(`/incidents/${incidents[0].id}/retry`, {});
    await advance(5);
    expect(await runOf('a2')).toContain('erased came before bob@guests.test');
    expect(await raw()).not.toContain('alice@');
  }, 400_000);
}
