import { inspect } from 'node:util';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { aggregate, processor, projection, service } from '../../../lib/index.ts';
import { erase, exported, rawStore } from '../../support/erasing.ts';
import { run } from '../../support/run.ts';
import { ada, Joined } from './club.ts';
import { shop, shopApp } from './shop.ts';

const Ask = shop.command('Ask', {
  key: 'team',
  open: true,
  data: z.object({ team: z.string() }),
  result: z.unknown(),
  refusals: ['no'],
});
const members = projection({
  name: 'members',
  on: [Joined],
  key: ({ data }) => data.member,
  initial: { town: '' },
  indexes: [{ by: ['town'] }],
  evolve: (_, { data }) => data,
});

const answering = (answer, options = {}) =>
  processor({
    on: [Ask],
    reads: { members },
    ...options,
    async handle(_, context) {
      const outcome = await answer(await context.members.get('m-ada'), context);
      return outcome.kind ? outcome : Ask.reply(outcome);
    },
  });

async function ask(baton) {
  const { body } = await baton.post('/commands/Ask', { team: 't' }, { 'idempotency-key': 'once' });
  return body.result ?? body.detail;
}

async function asked(desk) {
  const baton = await run(shopApp({ Joined, Ask }, { members, desk }));
  await baton.publish(Joined, ada);
  await ask(baton);
  return baton;
}

async function afterErasure(desk) {
  const baton = await asked(desk);
  await erase(baton, 'm-ada');
  expect(await rawStore(baton.runtime)).not.toMatch(/lovelace/i);
  return ask(baton);
}

describe("a value of the subject's in a processor's reply", () => {
  it.each([
    ['in a field', ({ name }) => ({ name, depot: 'Berlin' }), { name: '[erased]', depot: 'Berlin' }],
    ['in a text', ({ name }) => `${name} sails from Berlin`, '[erased] sails from Berlin'],
    ['as a key', ({ name }) => ({ Berlin: [name] }), { Berlin: ['[erased]'] }],
    ['beside their id', ({ member }) => [{ member, at: 'Berlin' }], [{ member: 'm-ada', at: 'Berlin' }]],
    ['in a refusal', ({ name }) => Ask.refuse('no', `Berlin is shut, ${name}`), 'Berlin is shut, [erased]'],
  ])('stays %s if the handler has not looked at it', async (_, answer, expected) => {
    expect(await afterErasure(answering(answer))).toEqual(expected);
  });

  it.each([
    ['read it', ({ name, town }) => [name, town]],
    ['spread the row', (row) => [row.name, { ...row }.town]],
    ['cloned the row', (row) => [row.name, structuredClone(row).town]],
    ['written the row as JSON', (row) => [row.name, JSON.parse(JSON.stringify(row)).town]],
    ['frozen the row', (row) => [row.name, Object.freeze(row).town]],
    ['printed the row', (row) => [row.name, /town: '(\w+)'/.exec(inspect(row))[1]]],
    [
      'searched for it',
      async ({ name }, { members }) =>
        (await members.find({ where: { town: 'Berlin' } })) && [name, 'Berlin'],
    ],
  ])('goes if the handler has %s', async (_, answer) => {
    expect(await afterErasure(answering(answer))).toEqual(['[erased]', '[erased]']);
  });

  it('goes in capitals that are other letters', async () => {
    const baton = await run(
      shopApp({ Joined, Ask }, { members, desk: answering(({ town }) => [town.toUpperCase()]) }),
    );
    await baton.publish(Joined, { ...ada, town: 'Groß Gießen' });
    await ask(baton);
    await erase(baton, 'm-ada');
    expect(await ask(baton)).toEqual(['[erased]']);
  });

  it('goes if the handler has kept it from an earlier call', async () => {
    const labels = new Map();
    function labelled(row) {
      if (!labels.has(row.member)) labels.set(row.member, row.name);
      return [row.member, labels.get(row.member)];
    }
    const baton = await asked(answering(labelled));
    await baton.post('/commands/Ask', { team: 't' });
    await erase(baton, 'm-ada');
    expect(await rawStore(baton.runtime)).not.toMatch(/lovelace/i);
  });

  it('goes if the row is too large to watch', async () => {
    const baton = await run(
      shopApp({ Joined, Ask }, { members, desk: answering(({ name }) => [name, 'Berlin']) }),
    );
    await baton.publish(Joined, { ...ada, nick: 'n'.repeat(20_000) });
    await ask(baton);
    await erase(baton, 'm-ada');
    expect(await ask(baton)).toEqual(['[erased]', '[erased]']);
  });

  it('goes if a service may have given it', async () => {
    const crm = service('crm', { create: () => ({ town: 'Berlin' }) });
    const desk = answering(({ name }, { crm }) => [name, crm.town], { uses: { crm } });
    expect(await afterErasure(desk)).toEqual(['[erased]', '[erased]']);
  });

  it('goes if it is an email address', async () => {
    expect(await afterErasure(answering(({ name }) => [name, ada.email]))).toEqual(['[erased]', '[erased]']);
  });

  it('stays when an older export is imported', async () => {
    const desk = answering(({ name }) => [name, 'Berlin']);
    const first = await asked(desk);
    const older = await exported(first);
    await erase(first, 'm-ada');
    const lines = [...(await exported(first)).filter(({ kind }) => kind === 'erasure'), ...older];
    const baton = await run(shopApp({ Joined, Ask }, { members, desk }), { clock: first.clock });
    expect((await baton.post('/import', lines)).status).toBe(200);
    expect(await ask(baton)).toEqual(['[erased]', 'Berlin']);
  });
});

it('lets a handler change what it has read', async () => {
  function change(row) {
    row.town = 'Kiel';
    delete row.iban;
    return Object.assign(row, { more: 1 });
  }
  const { iban: _, ...rest } = ada;
  expect(await ask(await asked(answering(change)))).toEqual({ ...rest, town: 'Kiel', more: 1 });
});

it.each([
  ['keeps a constant', ([{ name }]) => [name, 'Berlin'], 'Berlin'],
  ['loses a quote of its state', ([{ name, town }]) => [name, town], '[erased]'],
  ['loses a quote of what it has consulted', ([{ name }], { town }) => [name, town], '[erased]'],
])('an aggregate with `consult` %s', async (_, answer, expected) => {
  const desk = aggregate({
    stream: 'team',
    on: [Ask],
    events: [Joined],
    reads: { members },
    initial: [],
    evolve: (all, { data }) => [...all, data],
    consult: (_command, { members }) => members.get('m-ada'),
    decide: (all, _command, row) => Ask.reply(answer(all, row)),
  });
  expect(await afterErasure(desk)).toEqual(['[erased]', expected]);
});
