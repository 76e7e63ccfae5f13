import assert from 'node:assert/strict';
import {
  app,
  Book,
  Booked,
  Charged,
  Complained,
  Forgotten,
  Inspected,
  Leave,
  Reminded,
  Search,
} from '../hotel.ts';
import { callers, type System, unlessRefused } from '../system.ts';

/** Two of these make a row that is too large for an item. */
const PASSPORT = '.'.repeat(180_000);

/** A marker is also looked for as an index has it, and in the key that a blob's name holds. */
function holdersOf(dump: string, marker: string): string[] {
  const forms = [marker, Buffer.from(marker).toString('hex')];
  return dump
    .replace(/(?<=record-\d+-\w{32}-)[\w-]+/g, (key) => Buffer.from(key, 'base64url').toString())
    .split('\n')
    .filter((line) => forms.some((form) => line.includes(form)))
    .map((line) => line.replaceAll(PASSPORT, '...').slice(0, 1000));
}

function assertGone(hotel, markers: readonly string[]): void {
  const dump = hotel.dump();
  const holders = markers.flatMap((marker) => holdersOf(dump, marker));
  assert.ok(holders.length === 0, `The erased data is still in ${holders.join('\n')}`);
}

/** Searches the store as soon as the job has succeeded, while other work may still be in flight. */
async function erase(hotel, subject: string, markers: readonly string[]): Promise<void> {
  let job = (await hotel.post('/erasures', { subject })).body;
  while (job.status === 'running') {
    await hotel.advance(20);
    job = (await hotel.get(`/erasures/${job.id}`)).body;
  }
  assert.equal(job.status, 'succeeded', job.error);
  assertGone(hotel, markers);
}

const staysOf = (events) => events.map(({ data }) => data.stay).sort();

export default {
  app,
  runDeadlines: { hours: 1 },
  async scenario(hotel) {
    const { random } = hotel;
    const given = { ada: [], bob: [], cyd: [] };
    const isLarge = random.chance(0.3);
    const pause = () => hotel.advance(random.next() * random.pick([0.2, 3, 30, 300]));

    async function visit(n: number) {
      const guest = ['ada', 'bob', 'cyd', 'ada'][n];
      const stay = `${guest}${n}`;
      async function tell(what: string, send) {
        const phone = `phone-${stay}-${what}`;
        await send({ stay, guest, phone, passport: isLarge && random.chance(0.5) ? phone + PASSPORT : '' });
        given[guest].push(phone);
      }
      await tell('booked', (data) => hotel.send(Book, data));
      if (random.chance(0.4)) await tell('again', (data) => unlessRefused(hotel.send(Book, data)));
      const delaySeconds = random.pick([undefined, undefined, 100]);
      if (random.chance(0.6))
        await tell('angry', (data) => hotel.publish(Complained, data, { key: 'desk', delaySeconds }));
      if (random.chance(0.5)) await hotel.publish(Inspected, { stay });
      await pause();
      if (random.chance(0.4)) await hotel.send(Search, { stay });
      if (random.chance(0.7)) await hotel.send(Leave, { stay });
    }

    async function eraseSoon(n: number) {
      const guest = ['ada', 'cyd', 'ada'][n];
      await pause();
      // What a guest gives after their erasure was asked for may stay, so it answers for what they have given by then.
      await erase(hotel, guest, [...given[guest]]);
    }

    await Promise.all([callers(hotel, random.int(2, 4), visit), callers(hotel, random.int(1, 3), eraseSoon)]);
    for (const guest of ['ada', 'cyd'])
      if (given[guest].some((marker) => hotel.dump().includes(marker)))
        await erase(hotel, guest, given[guest]);
    return given;
  },
  invariants: {
    'nothing comes back': (hotel, { ada, cyd }) => assertGone(hotel, [...ada, ...cyd]),
    async 'everything of Bob stays'(hotel, { bob }) {
      const dump = hotel.dump();
      for (const marker of bob) assert.ok(dump.includes(marker), `${marker} is gone`);
      for (const type of [Booked, Reminded, Charged, Complained])
        for (const { data, erased } of await hotel.events(type))
          if (data.guest === 'bob') assert.ok(!erased && bob.includes(data.phone));
    },
    async 'each stay is charged and reminded once'(hotel) {
      const booked = staysOf(await hotel.events(Booked));
      for (const type of [Charged, Reminded]) assert.deepEqual(staysOf(await hotel.events(type)), booked);
    },
    async 'the app hears that Ada is erased'(hotel) {
      const forgotten = (await hotel.events(Forgotten)).map(({ key }) => key);
      assert.ok(forgotten.includes('ada') && !forgotten.includes('bob'));
    },
    async 'only complaints, and inspections that have lost a quote, are left open'(hotel) {
      for (const { subscriber, error } of await hotel.incidents()) {
        const expected = error.code === 'erased-value' ? 'hotel.inspection' : 'hotel.manager';
        assert.equal(subscriber, expected, `${error.code}: ${error.message}`);
      }
    },
  },
} satisfies System;
