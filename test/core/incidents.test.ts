import { BadEvent, fixed, processor, repair } from 'baton-events';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { byHand } from '../support/by-hand.ts';
import { Copied, copies, copy, Noted, noteAll, notes, notesApp, openIncidents } from '../support/notes.ts';
import { run } from '../support/run.ts';

/** Fails on every text with a question mark. */
function picky(event) {
  if (event.data.text.includes('?')) throw new BadEvent(`cannot read "${event.data.text}"`);
  return copy(event);
}

async function stuck(texts, options = {}, files = {}) {
  const baton = await run(notesApp({ handle: picky, ...options }, files));
  await noteAll(baton, ...texts);
  await baton.idle();
  const decide = async (action, body?) => {
    const answer = await baton.post(`/incidents/${(await openIncidents(baton))[0].id}/${action}`, body);
    await baton.idle();
    return answer;
  };
  return { ...baton, decide };
}

describe('an incident', () => {
  it('holds its key for its subscriber alone, and never expires', async () => {
    const seen = [];
    const other = processor({ on: [Noted], handle: ({ data }) => void seen.push(data.text) });
    const baton = await stuck(['A1', 'A?', 'A3', 'A4', 'B1'], {}, { 'notes/other.ts': other });
    await baton.advance({ days: 1000 });

    const [incident] = await openIncidents(baton, '?subscriber=notes.copier');
    expect(incident).toMatchObject({
      subscriber: 'notes.copier',
      stream: 'pad',
      key: 'A',
      status: 'open',
      attempts: 1,
      held: 2,
    });
    expect((await baton.get(`/incidents/${incident.id}/held?limit=1`)).body).toMatchObject({
      events: [{ sequence: 3 }],
      more: true,
    });
    expect([await copies(baton, 'A'), await copies(baton, 'B'), seen.length]).toEqual([['A1'], ['B1'], 5]);
    expect(await openIncidents(baton, '?subscriber=notes.other')).toEqual([]);
  });

  it('is edited in place, twice within seconds, each time with a new idempotency key', async () => {
    const keys = [];
    const handle = (event, { idempotencyKey }) => keys.push(idempotencyKey) && picky(event);
    const baton = await stuck(['A?', 'A2'], { handle });

    await baton.decide('retry');
    await baton.decide('retry', { data: { text: 'A??' } });
    expect(await openIncidents(baton)).toMatchObject([
      { event: { data: { text: 'A??' } }, original: { text: 'A?' } },
    ]);
    await baton.decide('retry', { data: { text: 'A1' }, reason: 'typo' });

    expect(await copies(baton, 'A')).toEqual(['A1', 'A2']);
    expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2, 3, 4]);
    expect((await baton.log('pad', 'A'))[0].data.text).toBe('A?');
    const resolved = await openIncidents(baton, '?status=resolved');
    expect(resolved.map(({ resolution }) => resolution)).toContainEqual(
      expect.objectContaining({ action: 'edit', by: 'tester', reason: 'typo' }),
    );
  });

  it('stays open when an edit is invalid', async () => {
    const baton = await stuck(['A?']);
    expect(await baton.decide('retry', { data: { text: 7 } })).toMatchObject({
      status: 400,
      body: { detail: expect.stringContaining('data.text') },
    });
    expect(await openIncidents(baton)).toHaveLength(1);
  });

  it('is resolved by one of many people at once', async () => {
    const baton = await stuck(['A?', 'A2']);
    const [{ id }] = await openIncidents(baton);
    const answers = await Promise.all(
      [1, 2, 3, 4].map((n) => baton.post(`/incidents/${id}/retry`, { data: { text: `fix${n}` } })),
    );
    await baton.idle();

    expect(answers.map(({ status }) => status).sort()).toEqual([200, 409, 409, 409]);
    expect(await copies(baton, 'A')).toEqual([
      `fix${answers.findIndex(({ status }) => status === 200) + 1}`,
      'A2',
    ]);
    expect((await baton.post('/incidents/nothing/retry')).status).toBe(404);
  });

  it('is written for an event near the size limit with a long stack, and kept out of the log line', async () => {
    const handle = ({ data }) => Promise.reject(Object.assign(new BadEvent(data.text), { stack: data.text }));
    const baton = await stuck([`A${'x'.repeat(1_040_000)}`], { handle });

    expect((await openIncidents(baton))[0].event.data.text).toHaveLength(1_040_001);
    expect(JSON.stringify(baton.reports)).not.toContain('xxx');
    expect(baton.reports).toMatchObject([{ what: 'handler-failed', correlationId: expect.any(String) }]);
  });

  it('counts a long backlog, and what arrives later', async () => {
    const baton = await stuck(['A?']);
    for (let n = 0; n < 3; n++) await noteAll(baton, ...Array(1000).fill('A'));
    expect((await openIncidents(baton))[0].held).toBe(3000);
    await noteAll(baton, 'A');
    expect((await openIncidents(baton))[0].held).toBe(3001);
  });
});

describe('incidents of one cause', () => {
  it('are grouped, paged, and discarded together', async () => {
    const handle = (event) =>
      event.data.text === 'Z!' ? Promise.reject(new BadEvent('another cause')) : picky(event);
    const keys = Array.from({ length: 150 }, (_, n) => String.fromCodePoint(0x4e00 + n));
    const baton = await stuck([...keys.flatMap((key) => [`${key}?`, `${key}2`]), 'Z!'], { handle });
    const first = (await baton.get('/incidents')).body;
    const second = (await baton.get(`/incidents?cursor=${first.cursor}`)).body;
    expect([
      new Set([...first.incidents, ...second.incidents].map(({ id }) => id)).size,
      second.cursor,
    ]).toEqual([151, null]);

    const { causes } = (await baton.get('/incident-causes')).body;
    expect(causes.map(({ count }) => count)).toEqual([150, 1]);
    const job = await baton.post(`/incident-causes/${causes[0].cause}/discard`, { reason: 'junk' });
    await baton.idle();

    expect((await baton.get(`/jobs/${job.body.id}`)).body).toMatchObject({
      status: 'succeeded',
      done: 150,
      total: 150,
    });
    expect(await openIncidents(baton)).toMatchObject([{ key: 'Z' }]);
    expect(await copies(baton, keys[149])).toEqual([`${keys[149]}2`]);
  });
});

describe('a command', () => {
  const Ask = notes.command('Ask', { data: z.object({ text: z.string() }), open: true, refusals: ['no'] });

  it('that fails gets its reply once the incident is fixed or discarded', async () => {
    const answer = processor({ on: [Ask], handle: (command) => Ask.reply(picky(command).data.text) });
    const baton = await stuck([], {}, { 'notes/answer.ts': answer });
    const ask = async (action, body) => {
      const { correlationId } = (await baton.post('/commands/Ask?wait=0', { text: '?' })).body;
      await baton.idle();
      expect((await baton.get(`/replies/${correlationId}?wait=0`)).status).toBe(202);
      await baton.decide(action, body);
      return baton.get(`/replies/${correlationId}`);
    };

    expect(await ask('retry', { data: { text: 'fixed' } })).toMatchObject({
      status: 200,
      body: { result: 'fixed' },
    });
    expect(await ask('discard', { reason: 'junk' })).toMatchObject({
      status: 409,
      body: { code: 'discarded', detail: 'junk' },
    });
  });

  it('that is refused becomes the event that its sender maps it to, or else an incident', async () => {
    const refuser = processor({ on: [Ask], handle: () => Ask.refuse('no', 'not today') });
    const handle = ({ data, key }) =>
      Ask(data, key === 'A' ? { onRefusal: Copied({ text: 'refused' }) } : {});
    const baton = await stuck(
      ['A1', 'B1'],
      { emits: [Ask, Copied], handle },
      { 'notes/refuser.ts': refuser },
    );

    expect(await copies(baton, 'A')).toEqual(['refused']);
    expect(await openIncidents(baton)).toMatchObject([
      { key: 'B', subscriber: 'notes.refuser', error: { code: 'refused' } },
    ]);
  });
});

describe('the repair delegate', () => {
  const repairing = (rules) => ({ 'notes/copier.repair.ts': repair({ on: [Noted], rules }) });

  it('tries its rules in order, and the event runs in its own place', async () => {
    const rules = {
      notThis: () => undefined,
      broken: () => Promise.reject(new Error('lookup failed')),
      invalid: () => ({ text: 7 }),
      strip: async ({ data }) => ({ text: data.text.replace('?', '') }),
      tooLate: () => ({ text: 'wrong' }),
    };
    const baton = await stuck(['A1', 'A2?', 'A3'], {}, repairing(rules));

    expect(await copies(baton, 'A')).toEqual(['A1', 'A2', 'A3']);
    expect(await openIncidents(baton)).toEqual([]);
  });

  it('stops a rule that would loop, and keeps the original with each correction', async () => {
    const baton = await stuck(['A?'], {}, repairing({ grow: ({ data }) => ({ text: `${data.text}?` }) }));

    const [incident] = await openIncidents(baton);
    expect(incident).toMatchObject({ original: { text: 'A?' }, event: { data: { text: 'A????' } } });
    expect(incident.corrections).toMatchObject(
      [1, 2, 3].map((number) => ({
        number,
        rule: 'grow',
        by: 'notes.copier.repair',
        time: expect.any(String),
      })),
    );
  });

  it('gets what retries could not solve, with the error, and says when it fails itself', async () => {
    const options = {
      retry: fixed({ attempts: 2, seconds: 1 }),
      handle: () => Promise.reject(new Error('down')),
    };
    const baton = await stuck(
      ['A1'],
      options,
      repairing({ look: (_, { error }) => Promise.reject(new Error(`saw ${error.message}`)) }),
    );
    expect(await openIncidents(baton)).toEqual([]);
    await baton.advance(1);

    expect(await openIncidents(baton)).toMatchObject([
      { attempts: 2, error: { message: expect.stringContaining('rule look: saw down') } },
    ]);
  });
});

describe('reconciling', () => {
  it('wakes what lags after every queue was purged, and nothing else', async () => {
    const Ask = notes.command('Ask', { data: z.object({}), open: true });
    const handle = (event, { attempt }) =>
      event.key === 'R' && attempt === 1 ? Promise.reject(new Error('once')) : copy(event);
    const baton = await byHand(
      notesApp(
        { handle, ordered: false },
        { 'notes/answer.ts': processor({ on: [Ask], handle: () => Ask.reply('yes') }) },
      ),
    );
    const drain = async () => {
      for (let wakeups = await baton.take(); wakeups.length > 0; wakeups = await baton.take()) {
        for (const wakeup of wakeups) await baton.deliver([wakeup]);
      }
    };
    await noteAll(baton, 'D1', 'R1');
    await baton.deliver(await baton.take());
    await noteAll(baton, 'A1', 'B1');
    const { correlationId } = (await baton.post('/commands/Ask?wait=0', {})).body;
    await baton.take();

    const job = await baton.post('/reconcile');
    await drain();

    expect((await baton.get(`/jobs/${job.body.id}`)).body).toMatchObject({
      status: 'succeeded',
      result: { woken: 4 },
    });
    for (const key of 'ABDR') expect(await copies(baton, key)).toEqual([`${key}1`]);
    expect((await baton.get(`/replies/${correlationId}`)).body.result).toBe('yes');
  });

  it('catches a subscriber up when it is resumed', async () => {
    const baton = await run(notesApp());
    await baton.post('/subscribers/notes.copier/pause');
    const keys = Array.from({ length: 700 }, (_, n) => String.fromCodePoint(0x4e00 + n));
    await noteAll(baton, ...keys);
    await baton.idle();
    expect(await copies(baton, keys[0])).toEqual([]);
    expect((await baton.get('/subscribers')).body.subscribers).toContainEqual(
      expect.objectContaining({ id: 'notes.copier', paused: true }),
    );

    await baton.post('/subscribers/notes.copier/resume');
    await baton.idle();
    for (const key of keys) expect(await copies(baton, key)).toEqual([key]);
  });
});
