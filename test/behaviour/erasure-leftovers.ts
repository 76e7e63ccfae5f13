// What an erasure finds although nothing that is in use leads to it any more.
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { digest } from '../../lib/core/store/keys.ts';
import { erase } from '../support/erasing.ts';
import type { Target } from './target.ts';

export const postOffice = (version: 'before' | 'after') =>
  fileURLToPath(new URL(`./post-office/${version}`, import.meta.url));

interface Searched extends Target {
  /** All that is stored, with the bytes of the data folder if there is one. */
  raw(): Promise<string>;
}

interface PostOffice extends Searched {
  /** The messages that have been put off by more than a month, as JSON. */
  readonly timers: readonly string[];
  /** Deploys the version without the workflow `claim`, in which `desk` starts on another type. */
  withoutClaims(): Promise<Searched>;
}

const DAY = 86_400;

export const letter = (id: string, person: string, place: string) => ({
  id,
  person,
  address: `box-${id}`,
  note: `${place}-of-${person}`,
});

/** A blob's name has its record's key in base64url. */
const decoded = (text: string) =>
  text.replace(/eyJ[\w-]+/g, (key) => Buffer.from(key, 'base64url').toString());

export async function peopleIn({ raw }: Pick<Searched, 'raw'>, place: string) {
  const found = decoded(await raw()).matchAll(new RegExp(`${place}-of-(ada|bob|cy)`, 'g'));
  return [...new Set([...found].map(([, person]) => person))].sort();
}

/** Opens a reply queue that gets one large reply for each person. */
export async function queueWithReplies({ post, advance }: Target, seconds: number, letters: object[]) {
  const queue = (await post('/reply-queues', { seconds })).body.name;
  for (const one of letters)
    expect((await post(`/commands/Print?wait=0&replyTo=${queue}`, one)).status).toBe(202);
  await advance(5);
  return queue;
}

async function publish({ post, advance }: Target, type: string, data: object, key?: string) {
  expect((await post('/events', { type, key, data })).status).toBe(202);
  await advance(5);
}

export function erasureOfLeftovers(open: () => Promise<PostOffice>): void {
  it('leaves no blob of a reply whose queue has expired, under this release or under 0.1.0', async () => {
    const office = await open();
    const { ports } = office;
    const expired = await queueWithReplies(office, 60, [letter('r1', 'ada', 'reply')]);
    await office.advance(600);
    // 0.1.0 removed a queue's items and left its blobs.
    const origin = { stream: '_reply-0123456789abcdefghijklmn', key: 'cmd_1' };
    const rare = { id: `rpl_${digest(origin.key)}`, origin };
    const text = JSON.stringify([
      [['Print.reply', { result: 'reply-of-ada' }, 'post.printer', 0, origin.key, 0, rare]],
    ]);
    await ports.blobs.put(`log/topic:${origin.stream}/${digest(text)}`, text);
    const queue = await queueWithReplies(office, DAY, [letter('r2', 'bob', 'reply')]);
    expect((await ports.blobs.list('log/topic:')).items).toHaveLength(3);

    const { places } = (await erase(office, 'ada', { dryRun: true })).result;
    expect(places).toContainEqual({ place: 'replies', where: expect.stringContaining(expired) });
    expect((await ports.blobs.list('log/topic:')).items).toHaveLength(3);
    expect(await erase(office, 'ada')).toMatchObject({ status: 'succeeded' });
    expect(await peopleIn(office, 'reply')).toEqual(['bob']);
    expect((await office.get(`/reply-queues/${queue}`)).body.events[0].data.result).toContain('reply-of-bob');
  });

  it('erases the blob of a reply that came to an open queue twice', async () => {
    const office = await open();
    const { blobs } = office.ports;
    const letters = [letter('r3', 'ada', 'twice'), letter('r4', 'bob', 'twice')];
    const queue = await queueWithReplies(office, DAY, letters);
    // A repeat is noticed after its blob is written.
    for (const blob of (await blobs.list(`log/topic:${queue}/`)).items)
      await blobs.put(`${blob}0`, await blobs.get(blob));

    await erase(office, 'ada');
    expect(await peopleIn(office, 'twice')).toEqual(['bob']);
  });

  it("keeps a large row's key out of the timer that removes its blob", async () => {
    const office = await open();
    const { ports, timers } = office;
    const addresses = { ada: 'street-of-ada', bob: 'street-of-bob', cy: `street-of-cy${'.'.repeat(200)}` };
    for (const [person, address] of Object.entries(addresses))
      for (const id of ['l1', 'l2'])
        await publish(office, 'Posted', { id: id + person, person, address, note: '' });
    const { length } = timers;

    await erase(office, 'ada');
    expect(timers.length).toBeGreaterThan(length);
    expect(decoded(timers.join())).not.toContain('street-of');
    expect(await peopleIn(office, 'street')).toEqual(['bob', 'cy']);

    await publish(office, 'Posted', { id: 'l3', person: 'bob', address: addresses.bob, note: '' });
    const count = async () => (await ports.blobs.list('view/')).items.length;
    await office.advance(35 * DAY);
    expect(await count()).toBe(4);
    await office.advance(2 * DAY);
    expect(await count()).toBe(3);
    expect((await office.get(`/views/sacks/${addresses.bob}`)).body.value).toMatch(/^l3/);
  });

  it('erases a message that went to its run by a field that the erasure changes', async () => {
    const office = await open();
    await erase(office, 'nobody');
    for (const person of ['ada', 'bob']) {
      await publish(office, 'BoxOpened', {}, `box-n1${person}`);
      // The second note is buffered for a run that never starts.
      for (const id of ['n1', 'n2']) await publish(office, 'Noted', letter(id + person, person, 'routed'));
    }

    expect(await erase(office, 'ada')).toMatchObject({ status: 'succeeded' });
    expect(await peopleIn(office, 'routed')).toEqual(['bob']);
  });

  it('erases an outside event that names the subject, if its handler has failed', async () => {
    const office = await open();
    for (const [id, to, note] of [
      ['o1', 'ada', 'courier-of-ada'],
      ['o2', 'ada', 'courier-of-ada, discarded'],
      ['o3', 'bob', 'courier-of-bob, who knows ada'],
      ['o4', '17', 'courier-of-cy'],
    ]) {
      const event = { id, source: 'courier', 'detail-type': 'Returned', detail: { to: [to], note } };
      expect((await office.post('/sources/post.couriers', event)).status).toBe(202);
    }
    await office.advance(120);
    const { incidents } = (await office.get('/incidents')).body;
    const { id } = incidents.find(({ error }) => error.message.includes('discarded'));
    expect((await office.post(`/incidents/${id}/discard`, { reason: 'courier-of-ada' })).status).toBe(200);

    const dryRun = await erase(office, 'ada', { dryRun: true });
    expect(dryRun.result.found).toMatchObject({ 'outside events': 2, incidents: 2 });
    expect(await peopleIn(office, 'courier')).toEqual(['ada', 'bob', 'cy']);
    expect(await erase(office, 'ada')).toMatchObject({ status: 'succeeded' });
    // Digits alone need not mean a person.
    await erase(office, '17');
    expect(await peopleIn(office, 'courier')).toEqual(['bob', 'cy']);
    expect((await erase(office, 'ada')).result.found).toEqual({});
  });

  it('erases the runs of a workflow that has left the app, or that starts on another type by now', async () => {
    const before = await open();
    await before.advance(3600);
    await erase(before, 'nobody');
    for (const [id, claimant, witness] of [
      ['c1', 'ada', 'bob'],
      ['c2', 'bob', 'ada'],
    ]) {
      await publish(before, 'Claimed', letter(id, claimant, 'claim'));
      await publish(before, 'Noted', letter(id, witness, 'witness'));
    }
    // This one is buffered for a run that never starts.
    await publish(before, 'Noted', letter('c3', 'ada', 'witness'));
    await before.advance(120);
    const office = await before.withoutClaims();

    const dryRun = await erase(office, 'ada', { dryRun: true });
    for (const where of ['claim/c1 input', 'desk/c1 input'])
      expect(dryRun.result.places).toContainEqual({ place: 'runs', where });
    expect(await erase(office, 'ada')).toMatchObject({ status: 'succeeded' });
    for (const place of ['claim', 'witness']) expect(await peopleIn(office, place)).toEqual(['bob']);
    expect((await erase(office, 'ada')).result.found).toEqual({});
    await erase(office, 'bob');
    for (const place of ['claim', 'witness']) expect(await peopleIn(office, place)).toEqual([]);
  });
}
