import { describe, expect, it, vi } from 'vitest';
import { readRecord } from '../../../lib/core/store/index.ts';
import { keyIn, runName } from '../../../lib/features/workflows/runs/names.ts';
import { Do, jobApp, runJob, undone } from './support.ts';

const names = (count: number) => Array.from({ length: count }, (_, index) => `i${index}`);

function fanOut(options = {}) {
  const list = vi.fn(({ input }) => names(input.count).map((what) => ({ what })));
  const app = jobApp((flow) =>
    flow.each('all', Do, list, { ...undone, ...options }).returns(({ all }) => all),
  );
  return runJob(app).then((job) => ({ ...job, list }));
}

describe('each', () => {
  it('keeps to its concurrency, and goes on past an item with an incident', async () => {
    const job = await fanOut({ concurrency: 2 });
    for (const name of ['i0', 'i30']) job.breaks.add(name);
    await job.start({ count: 50 });
    expect(job.done).toEqual(names(30).slice(1));
    const stuck = await job.status();
    expect([stuck.steps[0].items, stuck.incidents.length]).toEqual([{ total: 50, answered: 29 }, 2]);
    job.breaks.clear();
    await job.resolve('retry');
    await job.resolve('retry');
    expect((await job.status()).result).toEqual(names(50));
  });

  it('collects refusals and discards, and goes on', async () => {
    const job = await fanOut({ onRefusal: 'collect', concurrency: 1 });
    job.refuses.add('i1');
    job.breaks.add('i2');
    await job.start({ count: 4 });
    await job.resolve('discard', { reason: 'gone' });
    expect((await job.status()).result).toEqual({
      results: ['i0', null, null, 'i3'],
      refusals: [
        { index: 1, code: 'no', detail: 'not i1' },
        { index: 2, code: 'discarded', detail: 'gone' },
      ],
    });
  });

  it('sends no more after a refusal, and compensates at the same concurrency', async () => {
    const job = await fanOut({ concurrency: 1 });
    job.refuses.add('i2');
    job.breaks.add('undo i0');
    await job.start({ count: 9 });
    expect(job.done).toEqual(['i0', 'i1']);
    job.breaks.clear();
    await job.resolve('retry');
    expect(job.done).toEqual(['i0', 'i1', 'undo i0', 'undo i1']);
  });

  it('compensates every page of a long list once', async () => {
    const job = await fanOut({ concurrency: 100 });
    job.refuses.add('i1050');
    await job.start({ count: 5000 });
    const done = job.done.filter((name) => !name.startsWith('undo'));
    expect(done.length).toBeGreaterThanOrEqual(1050);
    expect(done.length).toBeLessThan(1200);
    expect(job.done.slice(done.length).sort()).toEqual(done.map((name) => `undo ${name}`).sort());
    expect(await job.status()).toMatchObject({
      status: 'compensated',
      reason: expect.stringContaining('not i1050'),
    });
  });

  it('does the same work for each item of a long list, in a run that stays small', async () => {
    const job = await fanOut({ concurrency: 50, compensate: false });
    const { store } = job.runtime;
    const [get, query, write] = (['get', 'query', 'write'] as const).map((call) => vi.spyOn(store, call));
    const calls = () => get.mock.calls.length + query.mock.calls.length + write.mock.calls.length;
    await job.start({ count: 210 }, 'short');
    const short = calls();
    job.list.mockClear();
    await job.start({ count: 2100 });
    expect((calls() - short) / short).toBeGreaterThan(8);
    expect((calls() - short) / short).toBeLessThan(11);
    expect(job.list.mock.calls.length).toBeLessThanOrEqual(3);
    const runs = write.mock.calls.flatMap(([writes]) => writes.filter(({ put }) => put?.sk === 'run'));
    expect(Math.max(...runs.map(({ put }) => put.payload.length))).toBeLessThan(1500);
    expect((await job.status()).result).toEqual(names(2100));
  });

  it('writes and reads as many bytes for each item of a long list, and works out the list once', async () => {
    const list = vi.fn(({ input }) => input.names.map((what) => ({ what })));
    const steps = (flow) =>
      flow
        .each('all', Do, list, { ...undone, onRefusal: 'collect' })
        .returns(({ all }) => [
          all.results.map((one) => one?.trim() ?? null),
          all.refusals.map(({ index }) => index),
        ]);
    const job = await runJob(jobApp(steps, { reply: (name) => name.padEnd(2000) }));
    const refused = [7, 1007, 2007];
    for (const index of refused) job.refuses.add(`i${index}`);
    const { store, blobs } = job.runtime;
    const [write, put, get] = [vi.spyOn(store, 'write'), vi.spyOn(blobs, 'put'), vi.spyOn(blobs, 'get')];
    async function bytesPerItem(count: number) {
      vi.clearAllMocks();
      await job.start({ names: names(count) }, `of ${count}`);
      const items = write.mock.calls.flatMap(([writes]) => writes.map((one) => one.put?.payload ?? ''));
      const read = await Promise.all(get.mock.results.map(({ value }) => value));
      const texts = [...items, ...put.mock.calls.map(([, text]) => text), ...read];
      return texts.reduce((sum, text) => sum + text.length, 0) / count;
    }
    const [short, long] = [await bytesPerItem(2010), await bytesPerItem(5010)];
    expect(long / short).toBeLessThan(1.05);
    expect(list).toHaveBeenCalledTimes(1);
    const { value } = await readRecord(job.runtime, keyIn(runName('job', 'of 5010'), 'result'));
    expect(value.data).toEqual([names(5010).map((name) => (job.refuses.has(name) ? null : name)), refused]);
  });

  it('reads the results of a long list only for a function that asks for them', async () => {
    const list = () => names(1001).map((what) => ({ what }));
    function last(run) {
      try {
        return run.input.reads ? run.all.at(-1).trim() : 'unread';
      } catch {
        return 'caught';
      }
    }
    const steps = (flow) =>
      flow
        .each('all', Do, list)
        .send('next', Do, (run) => ({ what: last(run) }))
        .returns(last);
    const job = await runJob(jobApp(steps, { reply: (name) => name.padEnd(500) }));
    const get = vi.spyOn(job.runtime.blobs, 'get');
    await job.start({ reads: false });
    expect([(await job.status()).result, job.done.at(-1), get.mock.calls.length]).toEqual([
      'unread',
      'unread',
      0,
    ]);
    await job.start({ reads: true }, 'reader');
    expect([(await job.status('reader')).result, job.done.slice(2002)]).toEqual([
      'i1000',
      ['i1000', 'i1000'],
    ]);
  });

  it('does not send a list that was made while its function caught the wait for such results', async () => {
    function last(run) {
      try {
        return { what: run.all.at(-1) };
      } catch {
        return { what: 'caught' };
      }
    }
    const steps = (flow) =>
      flow
        .each('all', Do, () => names(1001).map((what) => ({ what })))
        .each('next', Do, (run) => Array(50).fill(last(run)));
    const job = await runJob(jobApp(steps));
    await job.start();
    expect(job.done.slice(1001)).toEqual(Array(50).fill('i1000'));
  });

  it('shows the results of a long list as left out, and not as null', async () => {
    const job = await runJob(
      jobApp((flow) => flow.each('all', Do, () => names(1001).map((what) => ({ what })))),
    );
    await job.start();
    const [{ result, resultOmitted }] = (await job.status()).steps;
    expect([result, resultOmitted]).toEqual([undefined, true]);
  });

  it('gives the results of a long list to the compensations of another', async () => {
    const list = () => names(1001).map((what) => ({ what }));
    const compensate = { command: Do, data: (_, run) => ({ what: `undo ${run.first.length}` }) };
    const job = await runJob(
      jobApp((flow) =>
        flow.each('first', Do, list).each('second', Do, list, { compensate }).fail('stop', 'Stopped'),
      ),
    );
    await job.start();
    expect(job.done.slice(2002)).toEqual(Array(1001).fill('undo 1001'));
  });

  it('fails and compensates a run whose results grow past their limit', async () => {
    const list = () => names(1021).map((what) => ({ what }));
    const reply = (name) => (/^i10[0-2]\d$/.test(name) ? 'x'.repeat(1_000_000) : null);
    const job = await runJob(jobApp((flow) => flow.each('all', Do, list, undone), { reply }));
    await job.start();
    const { status, reason } = await job.status();
    expect([status, reason, job.done.length]).toEqual([
      'compensated',
      expect.stringContaining('past the limit'),
      2042,
    ]);
  });

  it('refuses more than 100,000 items before it sends any', async () => {
    const job = await fanOut();
    await job.start({ count: 100_001 });
    expect([(await job.status()).reason, job.done]).toEqual([expect.stringContaining('limit of 100000'), []]);
  });
});
