import { BadEvent, exponential, fixed, processor, RetryLater } from 'baton-events';
import { describe, expect, it, vi } from 'vitest';
import { Unavailable } from '../../lib/core/ports/unavailable.ts';
import { byHand, gate, never } from '../support/by-hand.ts';
import { Copied, copies, copy, Noted, noteAll, notes, notesApp, openIncidents } from '../support/notes.ts';
import { run, tempFolder } from '../support/run.ts';
import { soon } from '../support/soon.ts';

/** The seconds at which a handler that always throws `error` is run. */
async function timesOfAttempts(retry, error = new Error('down')) {
  const times = [];
  const handle = (_, { now }) => {
    times.push(now().getTime() / 1000);
    throw error;
  };
  const baton = await run(notesApp({ retry, handle }));
  await noteAll(baton, 'A1');
  await baton.advance({ days: 30 });
  expect(await openIncidents(baton)).toMatchObject([{ attempts: times.length }]);
  return times.map((time) => time - times[0]);
}

describe('waits', () => {
  it('are fixed, up to days', async () => {
    expect(await timesOfAttempts(fixed({ attempts: 3, seconds: 172_800 }))).toEqual([0, 172_800, 345_600]);
  });

  it('double up to the cap', async () => {
    const retry = exponential({ attempts: 6, seconds: 1, maxSeconds: 5, jitter: 0 });
    expect(await timesOfAttempts(retry)).toEqual([0, 1, 3, 7, 12, 17]);
  });

  it('are lengthened by jitter, never shortened', async () => {
    const [, wait] = await timesOfAttempts(exponential({ attempts: 2, seconds: 1000, jitter: 0.5 }));
    expect(wait).toBeGreaterThan(1000);
    expect(wait).toBeLessThanOrEqual(1500);
  });

  it('can be picked by the event', async () => {
    expect(await timesOfAttempts(({ data }) => fixed({ attempts: 2, seconds: data.text.length }))).toEqual([
      0, 2,
    ]);
  });

  it('are skipped for a bad event, and go on for 25 retries', async () => {
    expect(await timesOfAttempts(fixed(), new BadEvent('no'))).toEqual([0]);
    expect(await timesOfAttempts(fixed({ attempts: 26, seconds: 1 }))).toHaveLength(26);
  });

  it('refuse a policy that makes no sense', () => {
    expect(() => fixed({ attempts: 0 })).toThrow('retry.attempts is 0');
    expect(() => exponential({ seconds: 10, maxSeconds: 1 })).toThrow('retry.maxSeconds is 1');
  });
});

describe('attempts', () => {
  it('are not used while an event is held, so it later gets all of its own', async () => {
    const runs = [];
    const handle = ({ data }, { attempt }) => {
      runs.push(`${data.text}#${attempt}`);
      throw new Error('down');
    };
    const baton = await run(notesApp({ retry: fixed({ attempts: 2, seconds: 1 }), handle }));
    await noteAll(baton, 'A1', 'A2');
    await baton.advance(60);
    const [incident] = await openIncidents(baton);
    expect(incident).toMatchObject({ held: 1, attempts: 2 });
    expect(runs).toEqual(['A1#1', 'A1#2']);

    await baton.post(`/incidents/${incident.id}/discard`, { reason: 'junk' });
    await baton.advance(60);
    expect(runs.slice(2)).toEqual(['A2#1', 'A2#2']);
  });

  it('are not used by receives that Lambda throttled, or by a store that is down', async () => {
    const attempts = [];
    const handle = (event, { attempt }) => {
      if (attempts.push(attempt) <= 5) throw new Unavailable('throttled');
      return copy(event);
    };
    const baton = await byHand(notesApp({ retry: fixed({ attempts: 1 }), handle }));
    await noteAll(baton, 'A1');
    const wakeups = await baton.take();

    for (let n = 0; n < 5; n++) expect(await baton.deliver(wakeups, { redelivered: true })).toEqual(['0']);
    expect(await baton.deliver(wakeups, { redelivered: true })).toEqual([]);
    expect(attempts).toEqual([1, 1, 1, 1, 1, 1]);
    expect(await copies(baton, 'A')).toEqual(['A1']);
  });
});

describe('a handler that does not come back', () => {
  it('is aborted before its deadline, and ends as an incident', async () => {
    const started = gate();
    const handle = (_, { signal }) => {
      started.open({ signal });
      return never();
    };
    const baton = await run(
      notesApp({ retry: fixed({ attempts: 1 }), lambda: { timeoutSeconds: 20 }, handle }),
    );
    await noteAll(baton, 'A1');
    const { signal } = await started.opened;
    baton.clock.set(baton.clock.now() + 19_000);
    expect(signal.aborted).toBe(true);
    baton.clock.set(baton.clock.now() + 1000);
    await baton.idle();

    expect(await openIncidents(baton)).toMatchObject([{ error: { code: 'timeout' } }]);
  });

  it('gives an incident on that event alone when it keeps killing its process', async () => {
    let deaths = 0;
    const handle = (event) => (event.data.text === 'A2' && ++deaths ? never() : copy(event));
    const baton = await byHand(notesApp({ handle }));
    await noteAll(baton, 'A1', 'A2', 'A3', 'B1');
    const wakeups = await baton.take();

    for (const death of [1, 2, 3, 4]) {
      baton.deliver(wakeups, { redelivered: death > 1 });
      await soon(() => expect(deaths).toBe(death));
      baton.restart();
    }
    await baton.deliver(wakeups, { redelivered: true });

    expect(await openIncidents(baton)).toMatchObject([
      { event: { data: { text: 'A2' } }, held: 1, error: { code: 'crashed' } },
    ]);
    expect([await copies(baton, 'A'), await copies(baton, 'B')]).toEqual([['A1'], ['B1']]);
  });

  it('is not taken for dead by workers that arrive while it still has time', async () => {
    const [started, answer] = [gate(), gate()];
    const handle = vi.fn((event) => {
      started.open();
      return answer.opened.then(() => copy(event));
    });
    const baton = await byHand(notesApp({ handle }));
    await noteAll(baton, 'A1');
    const wakeups = await baton.take();

    const first = baton.deliver(wakeups, { redelivered: true });
    await started.opened;
    for (const redelivered of [true, false, true]) await baton.deliver(wakeups, { redelivered });
    answer.open();
    await first;

    expect(handle).toHaveBeenCalledOnce();
    expect(await copies(baton, 'A')).toEqual(['A1']);
  });
});

it('looks again after a retry, for a command whose wake-up was dropped during it', async () => {
  const Ask = notes.command('Ask', { data: Noted.schema });
  const [started, answer] = [gate(), gate()];
  const handle = async (command, { attempt }) => {
    if (command.data.text === 'A1' && attempt === 1) throw new Error('once');
    started.open();
    await answer.opened;
    return copy(command);
  };
  const asked = { 'notes/asked.ts': processor({ on: [Ask], emits: [Copied], handle }) };
  const baton = await byHand(notesApp({ emits: [Ask], handle: ({ data }) => Ask(data) }, asked));
  const ask = async (text) => {
    await noteAll(baton, text);
    await baton.deliver(await baton.take());
    await baton.deliver(await baton.take());
  };
  await ask('A1');

  // The timer has come, but by the clock of the worker that gets A2's wake-up the wait is not over.
  const retry = baton.deliver(await baton.take());
  await started.opened;
  await ask('A2');
  answer.open();
  await retry;

  expect(await copies(baton, 'A')).toEqual(['A1', 'A2']);
});

describe('chains', () => {
  const chain = (length) =>
    notesApp({
      emits: [Noted],
      handle: ({ sequence }) => (sequence < length ? Noted({ text: 'again' }) : undefined),
    });

  it('finish after 20 hops through one function', async () => {
    const baton = await run(chain(21));
    await noteAll(baton, 'A1');
    await baton.idle();
    expect(await baton.log('pad', 'A')).toHaveLength(21);
    expect(await openIncidents(baton)).toEqual([]);
  });

  it('end as an incident when they are a loop, and go on if a person says so', async () => {
    const baton = await run(chain(150));
    await noteAll(baton, 'A1');
    await baton.idle();
    const [incident] = await openIncidents(baton);
    expect(incident).toMatchObject({ event: { sequence: 102 }, error: { code: 'too-many-hops' } });

    await baton.post(`/incidents/${incident.id}/retry`);
    await baton.idle();
    expect(await baton.log('pad', 'A')).toHaveLength(150);
  });
});

describe('a subscriber to which order does not matter', () => {
  it('runs one key’s events side by side, and a failed one holds no other', async () => {
    const all = gate();
    let running = 0;
    let broken = true;
    const handle = async (event) => {
      if (++running === 3) all.open();
      await all.opened;
      if (event.data.text === 'A1' && broken) throw new Error('down');
      return copy(event);
    };
    const baton = await run(notesApp({ ordered: false, retry: fixed({ attempts: 2, seconds: 1 }), handle }));
    await noteAll(baton, 'A1', 'A2', 'A3');
    await baton.advance(5);
    await noteAll(baton, 'A4');
    await baton.idle();
    const [incident] = await openIncidents(baton);
    expect(incident).toMatchObject({ attempts: 2, held: 0 });

    broken = false;
    await baton.post(`/incidents/${incident.id}/retry`);
    await baton.idle();
    expect(await copies(baton, 'A')).toEqual(['A2', 'A3', 'A4', 'A1']);
  });
});

describe.each([30, 16 * 60, 40 * 86_400, 365 * 86_400])('a delay of %d seconds', (seconds) => {
  it('ends once and never early, from the API and from a handler, across a restart', async () => {
    const later = processor({
      on: [Noted],
      emits: [Copied],
      handle: ({ key }) => (key === 'A' ? Copied({ text: 'late' }, { delaySeconds: seconds }) : undefined),
    });
    const app = notesApp({}, { 'notes/later.ts': later });
    const data = tempFolder();
    const first = await run(app, { data });
    const deliverAt = new Date(first.clock.now() + seconds * 1000).toISOString();
    const event = { type: 'Noted', key: 'B', id: 'b', data: { text: 'B1' }, deliverAt };
    await noteAll(first, 'A1');
    await first.post('/events', event);
    expect((await first.post('/events', event)).body.events).toEqual([{ id: 'b', duplicate: true }]);
    await first.advance(seconds - 0.001);
    await first.close();

    const baton = await run(app, { data, clock: first.clock });
    await baton.post('/reconcile');
    await baton.idle();
    expect([await copies(baton, 'A'), await copies(baton, 'B')]).toEqual([['A1'], []]);
    await baton.advance(60);
    expect([await copies(baton, 'A'), await copies(baton, 'B')]).toEqual([['A1', 'late'], ['B1']]);
    expect((await baton.log('pad', 'B'))[0]).toMatchObject({ id: 'b', time: deliverAt });
  });
});

it('stores events that are due together on one key in their order, without racing', async () => {
  const baton = await run(notesApp());
  const deliverAt = new Date(baton.clock.now() + 60_000).toISOString();
  const texts = Array.from({ length: 30 }, (_, n) => `A${n}`);
  await baton.post(
    '/events',
    texts.map((text) => ({ type: 'Noted', key: 'A', data: { text }, deliverAt })),
  );
  await baton.idle();
  const write = vi.spyOn(baton.runtime.store, 'write');
  await baton.advance(60);

  expect(await copies(baton, 'A')).toEqual(texts);
  expect(write.mock.calls.length).toBeLessThan(10);
});

describe('RetryLater', () => {
  /** Runs a handler that has one attempt, and throws `error` on its first `refusals` runs. */
  async function refused(error, refusals = Infinity) {
    const runs = [];
    const handle = (_, { now, attempt }) => {
      if (runs.push({ second: now().getTime() / 1000, attempt }) <= refusals) throw error;
    };
    const baton = await run(notesApp({ retry: fixed({ attempts: 1 }), handle }));
    await noteAll(baton, 'A1');
    await baton.advance({ days: 30 });
    const times = runs.map(({ second }) => second - runs[0].second);
    return { times, attempts: runs.map(({ attempt }) => attempt), incidents: await openIncidents(baton) };
  }

  it('uses no attempt', async () => {
    expect(await refused(new RetryLater('busy', { seconds: 77 }), 3)).toEqual({
      times: [0, 77, 154, 231],
      attempts: [1, 1, 1, 1],
      incidents: [],
    });
  });

  it('ends in an incident once the waits add up to a day', async () => {
    const { times, incidents } = await refused(new RetryLater('busy', { seconds: 8 * 3600 }));
    expect(times).toEqual([0, 28_800, 57_600, 86_400]);
    expect(incidents).toMatchObject([{ error: { message: expect.stringMatching(/86400 seconds.*: busy/) } }]);
  });

  it('takes another total, and waits at least a second', async () => {
    const { times, incidents } = await refused(new RetryLater('busy', { seconds: 0, maxSeconds: 3 }));
    expect(times).toEqual([0, 1, 2, 3]);
    expect(incidents).toHaveLength(1);
  });

  it('grants a first wait that is longer than the total', async () => {
    const { times, incidents } = await refused(new RetryLater('closed', { seconds: 259_200 }), 1);
    expect([times, incidents]).toEqual([[0, 259_200], []]);
  });

  it('keeps its message if it is given no wait', async () => {
    const { incidents } = await refused(new RetryLater('busy'));
    expect(incidents).toMatchObject([{ error: { name: 'RetryLater', message: 'busy' } }]);
  });

  it('is an ordinary failure if its wait is no number', async () => {
    const { times, incidents } = await refused(new RetryLater('busy', { seconds: Number('soon') }));
    expect(times).toEqual([0]);
    expect(incidents).toMatchObject([{ attempts: 1 }]);
  });
});
