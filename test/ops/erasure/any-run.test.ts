import fc from 'fast-check';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { processor, workflow } from '../../../lib/index.ts';
import { erase, rawStore } from '../../support/erasing.ts';
import { run } from '../../support/run.ts';
import { shop, shopApp } from './shop.ts';

const MARKER = /zelda|quirk|73519/i;
const FILES = {
  ada: { name: 'Zelda Quirk', score: 73_519, tags: { 'zelda@example.org': ['keeps a quirk'] } },
  cy: { name: 'Cy Jones', score: 5133, tags: {} },
};

const file = z.object({ name: z.string(), score: z.int(), tags: z.record(z.string(), z.array(z.string())) });
const ofCase = { stream: 'case', key: 'id', open: true };
const Go = shop.event('Go', { ...ofCase, data: z.object({ id: z.string() }) });
const Fetch = shop.command('Fetch', {
  data: z.object({ person: z.string() }),
  result: file,
  personal: { subject: 'person', erase: (data) => data },
});
const Act = shop.command('Act', { data: z.looseObject({}) });

/** The people whose files the start event has, and whether `erase` takes them out of that list. */
function opened(people: string[], drops: boolean) {
  const blank = { name: '', score: 0, tags: {} };
  const without = (files, subject) =>
    files.flatMap((one) => (one.person !== subject ? one : drops ? [] : { ...one, ...blank }));
  return shop.event('Opened', {
    ...ofCase,
    data: z.object({ id: z.string(), files: z.array(z.extend(file, { person: z.string() })) }),
    personal:
      people.length > 0
        ? {
            subject: () => people,
            erase: (data, subject) => ({ ...data, files: without(data.files, subject) }),
          }
        : undefined,
  });
}

/** What a careless function makes of some files. Most of them throw on a null, and some on a mask too. */
const MAKERS = {
  copy: (files) => files,
  fields: (files) => files.map(({ name, score, tags }) => ({ name, score, tags })),
  text: (files) => files.map((one) => `${one.name.toUpperCase()} has ${one.score}`).join(', '),
  surname: (files) => files.map((one) => one.name.split(' ')[1].toLowerCase()),
  login: (files) => files.map((one) => one.name.replace(' ', '')),
  tolerant: (files) => files.map((one) => one?.name ?? 'nobody').sort(),
  keys: (files) =>
    Object.fromEntries(files.map((one) => [one.name.split(' ')[0].toLowerCase(), Object.keys(one.tags)])),
};

const maker = fc.constantFrom(...Object.keys(MAKERS));
const cases = fc.record({
  people: fc.constantFrom([], ['ada'], ['cy'], ['ada', 'cy']),
  drops: fc.boolean(),
  steps: fc.array(fc.tuple(fc.constantFrom('send', 'each', 'sorted', 'ask', 'call'), maker), {
    minLength: 2,
    maxLength: 5,
  }),
  last: maker,
  endsFirst: fc.boolean(),
  subjects: fc.constantFrom(['ada'], ['cy', 'ada'], ['ada', 'cy']),
});

const briefly = { answer: z.object({}), seconds: 1, onTimeout: 'continue' };
const echo = workflow({
  name: 'echo',
  input: z.any(),
  steps: (flow) =>
    flow
      .ask('look', { title: ({ input }) => JSON.stringify(input), ...briefly })
      .returns(({ input }) => input),
});

function stepsOf({ steps, last }) {
  const made = (how: string, count: number) => (data) => {
    const results = (kinds) =>
      steps.slice(0, count).flatMap(([kind], at) => (kinds.includes(kind) ? data[`s${at}`] : []));
    return {
      own: MAKERS[how]([...data.input.files, ...results(['send', 'each', 'sorted'])]),
      called: results(['call']),
    };
  };
  const add = (flow, [kind, how], at) =>
    ({
      send: () => flow.send(`s${at}`, Fetch, () => ({ person: 'ada' })),
      each: () => flow.each(`s${at}`, Fetch, () => [{ person: 'ada' }, { person: 'cy' }]),
      sorted: () =>
        flow.each(`s${at}`, Fetch, ({ input }) =>
          input.files.toSorted((a, b) => a.score - b.score).map(({ person }) => ({ person })),
        ),
      ask: () =>
        flow.ask(`s${at}`, {
          title: (data) => JSON.stringify(made(how, at)(data)),
          data: made(how, at),
          ...briefly,
        }),
      call: () => flow.call(`s${at}`, echo, made(how, at)),
    })[kind]();
  return (flow, acts) => {
    const waiting = steps.reduce(add, flow).waitFor('go', Go, { seconds: 864_000 });
    return (acts ? waiting.send('act', Act, made(last, steps.length)) : waiting).returns(
      made(last, steps.length),
    );
  };
}

it("leaves nothing of the subject's in a run and sends nothing of theirs, whatever its functions made of it", async () => {
  const property = fc.asyncProperty(cases, async (one) => {
    const Opened = opened(one.people, one.drops);
    const desk = processor({
      on: [Fetch, Act],
      handle: ({ type, data }) => (type === 'Fetch' ? Fetch.reply(FILES[data.person]) : undefined),
    });
    const cased = workflow({
      name: 'cased',
      on: Opened,
      steps: (flow) => stepsOf(one)(flow, !one.endsFirst),
    });
    const calls = one.steps.some(([kind]) => kind === 'call');
    const baton = await run(shopApp({ Opened, Go }, { desk, cased, ...(calls && { echo }) }));
    await baton.publish(Opened, {
      id: 'k',
      files: one.people.map((person) => ({ person, ...FILES[person] })),
    });
    await baton.advance(60);
    if (one.endsFirst) await baton.publish(Go, { id: 'k' });
    expect(await baton.incidents()).toEqual([]);
    for (const subject of one.subjects) expect((await erase(baton, subject)).status).toBe('succeeded');
    await baton.publish(Go, { id: 'k' });
    for (let retries = 0; retries < 3; retries++) {
      for (const { id } of await baton.incidents()) await baton.post(`/incidents/${id}/retry`);
      await baton.idle();
    }
    const raw = await rawStore(baton.runtime);
    await baton.close();
    expect(
      raw.split('{"pk":').filter((item) => MARKER.test(item.replace(/[\da-f]{16,}|\d{9,}/g, ''))),
    ).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
}, 120_000);
